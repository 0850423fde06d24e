//! Makes an error of the workbook library's panic on a full disk.

use std::any::Any;
use std::cell::Cell;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use anyhow::{Result, bail};
use rust_xlsxwriter::XlsxError;

/// Runs a step that may write a long sheet's temporary file. The library panics if that fails, and
/// the program ends on any panic that its hook sees, so this one kind is kept from the hook.
pub fn spilling<T>(step: impl FnOnce() -> Result<T, XlsxError>) -> Result<T> {
    thread_local!(static IS_SPILLING: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |cause| {
            if !IS_SPILLING.get() || os_error(cause.payload()).is_none() {
                usual(cause);
            }
        }));
    });
    IS_SPILLING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(step));
    IS_SPILLING.set(false);
    match outcome {
        Ok(result) => Ok(result?),
        Err(payload) => {
            let Some(error) = os_error(&*payload) else { panic::resume_unwind(payload) };
            let folder = std::env::temp_dir();
            bail!("cannot write the workbook's temporary file in {}: {error}", folder.display())
        }
    }
}

/// The error in the message of a panic that unwrapped one.
fn os_error(payload: &dyn Any) -> Option<io::Error> {
    let (_, rest) = payload.downcast_ref::<String>()?.split_once("Os { code: ")?;
    rest.split(',').next()?.parse().ok().map(io::Error::from_raw_os_error)
}
