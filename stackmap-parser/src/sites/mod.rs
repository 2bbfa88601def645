//! The site table: what the stack maps do not say about each site.
//!
//! `stackmap-llvm` writes each site's kind, size and value types into an ELF note, one for each
//! object. `docs/site-table.md` in the repository gives the layout.

mod codes;
mod entry;
mod note;
pub(crate) mod table;

pub use codes::{Convention, Role, SiteKind, ValueType};
pub use entry::Entry;
pub use note::notes;
pub use table::SiteTable;

/// The section that holds the notes.
pub const SECTION_NAME: &str = ".note.stackmap";
/// The notes' owner, without its terminating zero.
pub const NOTE_OWNER: &str = "StackMap";
/// The notes' type.
pub const NOTE_TYPE: u32 = 1;
/// The newest version of the layout that this crate reads.
pub const VERSION: u16 = 2;
/// The symbol of the `u32` that is non-zero when threads must stop.
pub const POLL_WORD: &str = "stackmap_poll_word";
/// The runtime call that throws its argument. It needs version 2.
pub const THROW: &str = "stackmap.throw";
/// The runtime call that a failed stack check makes. It needs version 2.
pub const STACK_CHECK: &str = "stackmap.stack_check";
/// The name of a poll that has no state and is in a loop with no invalidation point.
pub const UNGUARDED_LOOP: &str = "unguarded loop";
