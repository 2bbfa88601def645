//! GDB's JIT interface: a list of object files that the debugger reads from our memory.

use std::ptr::null_mut;

use object::read::elf::FileHeader;
use object::{LittleEndian, elf};

use super::lock_lists;

// Weak, so that where another JIT is linked in, both use its definitions.
std::arch::global_asm!(
    ".pushsection .text.__jit_debug_register_code, \"ax\", @progbits",
    ".weak __jit_debug_register_code",
    ".type __jit_debug_register_code, @function",
    ".p2align 2",
    "__jit_debug_register_code:",
    "ret",
    ".size __jit_debug_register_code, . - __jit_debug_register_code",
    ".popsection",
    ".pushsection .data.__jit_debug_descriptor, \"aw\", @progbits",
    ".weak __jit_debug_descriptor",
    ".type __jit_debug_descriptor, @object",
    ".p2align 3",
    "__jit_debug_descriptor:",
    ".4byte 1, 0",
    ".8byte 0, 0",
    ".size __jit_debug_descriptor, 24",
    ".popsection",
);

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    relevant: *mut Entry,
    first: *mut Entry,
}

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    object: *const u8,
    len: u64,
}

unsafe extern "C" {
    static mut __jit_debug_descriptor: Descriptor;
    fn __jit_debug_register_code();
}

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

pub(crate) struct GdbRegistration {
    entry: *mut Entry,
    _object: Box<[u8]>,
}

// SAFETY: the entry is touched only with the list locked.
unsafe impl Send for GdbRegistration {}

impl GdbRegistration {
    /// `object` is one that the loader accepted, and `sections` says where each went.
    pub(crate) fn new(object: &[u8], sections: &[(usize, usize)]) -> Self {
        type Section = elf::SectionHeader64<LittleEndian>;
        let header =
            elf::FileHeader64::<LittleEndian>::parse(object).expect("the loader parsed it");
        let headers = header.e_shoff(LittleEndian) as usize;
        let mut object = Box::<[u8]>::from(object);
        for &(index, address) in sections {
            let field =
                headers + index * size_of::<Section>() + std::mem::offset_of!(Section, sh_addr);
            object[field..field + 8].copy_from_slice(&address.to_le_bytes());
        }
        let entry = Entry {
            next: null_mut(),
            previous: null_mut(),
            object: object.as_ptr(),
            len: object.len() as u64,
        };
        let entry = Box::into_raw(Box::new(entry));
        let _list = lock_lists();
        // SAFETY: the list is locked, and its entries are live.
        unsafe {
            (*entry).next = std::ptr::replace(&raw mut __jit_debug_descriptor.first, entry);
            if let Some(next) = (*entry).next.as_mut() {
                next.previous = entry;
            }
            notify(REGISTER, entry);
        }
        Self { entry, _object: object }
    }
}

impl Drop for GdbRegistration {
    fn drop(&mut self) {
        let _list = lock_lists();
        // SAFETY: the list is locked, its entries are live, and this one came from `Box::into_raw`.
        unsafe {
            let Entry { next, previous, .. } = *self.entry;
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => __jit_debug_descriptor.first = next,
            }
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
            notify(UNREGISTER, self.entry);
            drop(Box::from_raw(self.entry));
        }
    }
}

/// # Safety
/// The list is locked.
unsafe fn notify(action: u32, entry: *mut Entry) {
    // SAFETY: the caller's promise. The debugger has a breakpoint in the function.
    unsafe {
        __jit_debug_descriptor.action = action;
        __jit_debug_descriptor.relevant = entry;
        __jit_debug_register_code();
    }
}
