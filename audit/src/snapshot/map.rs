//! A mapped file that survives being truncated.
//!
//! To touch a mapped page past the end of its file is a bus error, and `cp new.db etcd.db` starts
//! by making the file empty. So a handler puts zeros in place of the whole map and marks it as lost.
//! The reader carries on over the zeros, and asks afterwards. This costs nothing until it happens,
//! whereas reading the file instead would double the time and hold all of it in memory.

use std::fs::File;
use std::io;
use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use memmap2::Mmap;

pub(super) struct Map {
    bytes: Mmap,
    slot: &'static Slot,
}

/// Where one map lies. The slots form a list that only grows, so the handler needs no lock.
struct Slot {
    is_taken: AtomicBool,
    /// Zero while there is no map.
    start: AtomicUsize,
    len: AtomicUsize,
    is_lost: AtomicBool,
    next: OnceLock<Box<Slot>>,
}

static SLOTS: Slot = Slot::new();

impl Slot {
    const fn new() -> Self {
        Self {
            is_taken: AtomicBool::new(false),
            start: AtomicUsize::new(0),
            len: AtomicUsize::new(0),
            is_lost: AtomicBool::new(false),
            next: OnceLock::new(),
        }
    }
}

impl Map {
    pub(super) fn new(file: &File) -> io::Result<Self> {
        #[cfg(unix)]
        bus_error::install();
        // SAFETY: the map is read-only, and every access is bounds-checked against its fixed
        // length. bbolt's shared lock keeps etcd from writing to the file. Another writer cannot be
        // kept out, so nothing that was read is shown until the file is seen to be unchanged.
        #[allow(unsafe_code)]
        let bytes = unsafe { Mmap::map(file) }?;
        let mut slot = &SLOTS;
        while slot.is_taken.swap(true, SeqCst) {
            slot = slot.next.get_or_init(|| Box::new(Slot::new()));
        }
        slot.is_lost.store(false, SeqCst);
        slot.len.store(bytes.len(), SeqCst);
        slot.start.store(bytes.as_ptr().addr(), SeqCst);
        Ok(Self { bytes, slot })
    }

    /// Whether some page could not be read, so that the map now holds zeros.
    pub(super) fn is_lost(&self) -> bool {
        self.slot.is_lost.load(SeqCst)
    }
}

impl Deref for Map {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Map {
    fn drop(&mut self) {
        self.slot.start.store(0, SeqCst);
        self.slot.is_taken.store(false, SeqCst);
    }
}

/// Windows does not let a mapped file be truncated.
#[cfg(unix)]
#[allow(unsafe_code)]
mod bus_error {
    use std::ffi::{c_int, c_void};
    use std::sync::OnceLock;
    use std::sync::atomic::Ordering::SeqCst;
    use std::{iter, mem, ptr};

    use super::SLOTS;

    static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

    pub(super) fn install() {
        // SAFETY: all zeros is a valid `sigaction`, and `handle` has the signature of `SA_SIGINFO`.
        PREVIOUS.get_or_init(|| unsafe {
            let (mut action, mut previous): (libc::sigaction, _) = mem::zeroed();
            action.sa_sigaction = handle as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(libc::SIGBUS, &action, &mut previous);
            previous
        });
    }

    /// Only reads atomics and makes system calls, as a signal handler must.
    extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        // SAFETY: the kernel passes a valid `siginfo_t`.
        let address = unsafe { (*info).si_addr() }.addr();
        for slot in iter::successors(Some(&SLOTS), |slot| slot.next.get().map(|next| &**next)) {
            let (start, len) = (slot.start.load(SeqCst), slot.len.load(SeqCst));
            if start != 0 && (start..start + len).contains(&address) {
                slot.is_lost.store(true, SeqCst);
                let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_FIXED;
                let start = ptr::without_provenance_mut(start);
                // SAFETY: this replaces exactly one map of ours, which the faulting thread is
                // borrowing and which therefore cannot be unmapped meanwhile.
                if unsafe { libc::mmap(start, len, libc::PROT_READ, flags, -1, 0) } == start {
                    return;
                }
            }
        }
        if let Some(previous) = PREVIOUS.get() {
            // SAFETY: this is what was installed before. The fault recurs on return, and goes there.
            unsafe { libc::sigaction(signal, previous, ptr::null_mut()) };
        }
    }
}
