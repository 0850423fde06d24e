//! The groups of options that commands share, each turned into validated settings once.

pub mod catalog;
pub mod reading;
pub mod robots;
pub mod selecting;
pub mod shaping;
pub mod verifying;
pub mod writing;
