//! The functions of `include/ptx_opt.h`, which says what they do. This file only converts pointers.

mod answer;

use std::ffi::{CStr, c_char};
use std::{ptr, slice};

use self::answer::{Answer, Status};

#[unsafe(no_mangle)]
extern "C" fn ptx_opt_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// `None` for a null pointer to some items.
///
/// # Safety
/// Any other pointer must be to `count` items that outlive the slice.
unsafe fn items<'a, T>(start: *const T, count: usize) -> Option<&'a [T]> {
    match (start.is_null(), count) {
        (_, 0) => Some(&[]),
        (true, _) => None,
        // SAFETY: The caller has promised it.
        (false, _) => Some(unsafe { slice::from_raw_parts(start, count) }),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ptx_opt_optimize(
    ptx: *const c_char,
    size: usize,
    options: *const *const c_char,
    option_count: usize,
) -> Box<Answer> {
    // SAFETY: The header asks for that many bytes and strings.
    let (ptx, options) = unsafe { (items(ptx.cast::<u8>(), size), items(options, option_count)) };
    // SAFETY: A C string ends with a NUL.
    let text = |&option: &*const c_char| (!option.is_null()).then(|| unsafe { CStr::from_ptr(option) });
    let options: Option<Vec<&CStr>> = options.and_then(|options| options.iter().map(text).collect());
    Box::new(match (ptx, options) {
        (Some(ptx), Some(options)) => Answer::new(ptx, &options),
        (ptx, _) => Answer::failure(ptx.unwrap_or_default(), Status::BadOption, "error: a pointer is null"),
    })
}

#[unsafe(no_mangle)]
extern "C" fn ptx_opt_result_status(result: Option<&Answer>) -> Status {
    result.map_or(Status::BadOption, |result| result.status)
}

#[unsafe(no_mangle)]
extern "C" fn ptx_opt_result_ptx(result: Option<&Answer>) -> *const c_char {
    result.map_or(ptr::null(), |result| result.ptx.as_ptr().cast())
}

#[unsafe(no_mangle)]
extern "C" fn ptx_opt_result_size(result: Option<&Answer>) -> usize {
    result.map_or(0, |result| result.ptx.len() - 1)
}

#[unsafe(no_mangle)]
extern "C" fn ptx_opt_result_log(result: Option<&Answer>) -> *const c_char {
    result.map_or(ptr::null(), |result| result.log.as_ptr().cast())
}

#[unsafe(no_mangle)]
extern "C" fn ptx_opt_result_free(_result: Option<Box<Answer>>) {}
