//! Logs calls, and makes chosen ones fail.
//!
//! - `FAULTS`: a list such as `vkQueuePresentKHR:3:-4`, for "its third call returns -4". `site:12:0`
//!   fails the twelfth distinct call stack, with an error that its function may return.
//! - `REFUSED_IS_UNSEEN`: a present that is made to fail never reaches the window.
//! - `CALL_LOG`: a file that gets the name of each call.

use crate::call::is_set;
use ash::vk;
use std::collections::{HashMap, HashSet};
use std::ffi::c_void;
use std::io::Write;
use std::sync::{LazyLock, Mutex};

#[derive(Default)]
struct Seen {
    calls: HashMap<&'static str, usize>,
    stacks: HashSet<Vec<usize>>,
}

pub fn injected(name: &'static str, errors: &[vk::Result]) -> Option<vk::Result> {
    static SEEN: LazyLock<Mutex<Seen>> = LazyLock::new(Mutex::default);
    if !is_set("FAULTS") && !is_set("CALL_LOG") {
        return None;
    }
    let mut seen = SEEN.lock().unwrap();
    let mut stack = [std::ptr::null_mut::<c_void>(); 32];
    // SAFETY: the array has room for this many addresses.
    unsafe { libc::backtrace(stack.as_mut_ptr(), stack.len() as i32) };
    let is_new_site = !errors.is_empty() && seen.stacks.insert(stack.map(|address| address as usize).into());
    *seen.calls.entry(name).or_default() += 1;
    if let Some(path) = std::env::var_os("CALL_LOG") {
        let mut log = std::fs::OpenOptions::new().create(true).append(true).open(path).unwrap();
        log.write_all(format!("{name}{}\n", if is_new_site { " site" } else { "" }).as_bytes()).unwrap();
    }

    let result = std::env::var("FAULTS").ok()?.split(',').find_map(|fault| {
        let [what, number, code] = fault.split(':').collect::<Vec<_>>()[..] else { panic!("bad fault {fault}") };
        let (number, code): (usize, i32) = (number.parse().unwrap(), code.parse().unwrap());
        match what {
            "site" => {
                (is_new_site && seen.stacks.len() == number).then(|| errors[(number + code as usize) % errors.len()])
            }
            _ => (what == name && seen.calls[name] == number).then(|| vk::Result::from_raw(code)),
        }
    })?;
    eprintln!("injected {result:?} into {name}");
    Some(result)
}

/// Only with this library in `LD_PRELOAD`: as on a network share that cannot flush a file.
#[unsafe(no_mangle)]
pub extern "C" fn fsync(_: i32) -> i32 {
    // SAFETY: this thread's own variable.
    unsafe { *libc::__errno_location() = libc::EOPNOTSUPP };
    eprintln!("injected EOPNOTSUPP into fsync");
    -1
}
