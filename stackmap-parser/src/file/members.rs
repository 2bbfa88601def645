//! Files that hold other files.

use alloc::vec::Vec;

use object::FileKind;
use object::read::archive::ArchiveFile;
use object::read::macho::{FatArch, MachOFatFile};

use super::error::{Cause, Result, container};
use super::image::Budget;

/// A file inside an archive or a universal binary.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    name: Option<&'a [u8]>,
    bytes: &'a [u8],
}

impl<'a> Member<'a> {
    /// Its name, if it comes from an archive.
    pub fn name(&self) -> Option<&'a [u8]> {
        self.name
    }

    /// Its contents, which need not be an object file.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }
}

/// The members of a static archive or a universal binary. Any other file is its own only member.
///
/// # Errors
///
/// If the archive is cut, corrupt or thin.
pub fn members(bytes: &[u8]) -> core::result::Result<Vec<Member<'_>>, super::Error> {
    let slices = match FileKind::parse(bytes) {
        Ok(FileKind::MachOFat32) => slices::<object::macho::FatArch32>(bytes)?,
        Ok(FileKind::MachOFat64) => slices::<object::macho::FatArch64>(bytes)?,
        _ => alloc::vec![bytes],
    };
    let budget = Budget::for_file(bytes);
    let mut members = Vec::new();
    for slice in slices {
        budget.spend(slice.len())?;
        if slice.starts_with(&object::archive::THIN_MAGIC) {
            return Err(Cause::ThinArchive.into());
        }
        if !slice.starts_with(&object::archive::MAGIC) {
            members.push(Member { name: None, bytes: slice });
            continue;
        }
        for member in ArchiveFile::parse(slice).map_err(container)?.members() {
            let member = member.map_err(container)?;
            budget.spend(member.name().len())?;
            let bytes = member.data(slice).map_err(container)?;
            members.push(Member { name: Some(member.name()), bytes });
        }
    }
    Ok(members)
}

fn slices<Slice: FatArch>(bytes: &[u8]) -> Result<Vec<&[u8]>> {
    let file = MachOFatFile::<Slice>::parse(bytes).map_err(container)?;
    file.arches().iter().map(|slice| slice.data(bytes).map_err(container)).collect()
}
