//! The groups of options that commands share, each turned into validated settings once.

pub mod catalog;
pub mod history;
pub mod knowing;
pub mod reading;
pub mod robots;
pub mod selecting;
pub mod shaping;
mod time;
pub mod verifying;
pub mod writing;
