//! The jitdump format, from which `perf inject --jit` makes a small library of each function.

use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::Line;
use crate::error::{Result, error};
use crate::image::loader::MACHINE;
use crate::os;

const MAGIC: u32 = 0x4a69_5444;
const VERSION: u32 = 1;
const HEADER_SIZE: u32 = 40;
const RECORD_HEADER_SIZE: usize = 16;
const CODE_LOAD: u32 = 0;
const DEBUG_INFO: u32 = 2;

fn words(out: &mut Vec<u8>, words: &[u32]) {
    out.extend(words.iter().flat_map(|word| word.to_ne_bytes()));
}

fn long_words(out: &mut Vec<u8>, words: &[u64]) {
    out.extend(words.iter().flat_map(|word| word.to_ne_bytes()));
}

/// The runtimes of a process share the file.
pub(super) fn open(process: u32) -> Result<File> {
    static STARTED_BY: AtomicU32 = AtomicU32::new(0);
    let path = format!("/tmp/jit-{process}.dump");
    let mut file = os::open_own_file(&path)?;
    let _starting = os::lock_lists();
    if STARTED_BY.load(Relaxed) != process {
        let mut header = Vec::new();
        words(&mut header, &[MAGIC, VERSION, HEADER_SIZE, MACHINE.0.into(), 0, process]);
        long_words(&mut header, &[os::monotonic_nanoseconds(), 0]);
        // An earlier process may have had this number.
        let started = file.set_len(0).and_then(|()| file.write_all(&header));
        let announced = started.and_then(|()| os::announce_to_perf(&file));
        announced.map_err(|cause| error!(System, "cannot start {path}: {cause}"))?;
        STARTED_BY.store(process, Relaxed);
    }
    Ok(file)
}

/// The lines come before the code that they describe.
pub(super) fn records(code: &[u8], name: &str, lines: &[Line]) -> Vec<u8> {
    static NEXT_INDEX: AtomicU32 = AtomicU32::new(0);
    let (address, mut out) = (code.as_ptr().addr() as u64, Vec::new());
    if let Some(last) = lines.last() {
        // A table covers only up to its last row.
        let end = Line { address: code.as_ptr().addr() + code.len(), ..last.clone() };
        let mut body = Vec::new();
        long_words(&mut body, &[address, lines.len() as u64 + 1]);
        for Line { address, number, file } in lines.iter().chain([&end]) {
            long_words(&mut body, &[*address as u64]);
            words(&mut body, &[*number, 0]);
            body.extend(file.bytes().chain([0]));
        }
        record(&mut out, DEBUG_INFO, &body);
    }
    let mut body = Vec::new();
    words(&mut body, &[std::process::id(); 2]);
    let index = NEXT_INDEX.fetch_add(1, Relaxed).into();
    long_words(&mut body, &[address, address, code.len() as u64, index]);
    body.extend(name.bytes().chain([0]));
    body.extend(code);
    record(&mut out, CODE_LOAD, &body);
    out
}

fn record(out: &mut Vec<u8>, kind: u32, body: &[u8]) {
    words(out, &[kind, (RECORD_HEADER_SIZE + body.len()) as u32]);
    long_words(out, &[os::monotonic_nanoseconds()]);
    out.extend(body);
}
