//! Code in a shared library.

use std::path::PathBuf;
use std::process::Command;

use object::{Object, ObjectSection, ObjectSymbol};
use stackmap_runtime::{Code, LoadOptions, Runtime};

/// One that is on disk.
pub struct Linked {
    pub path: PathBuf,
    _folder: tempfile::TempDir,
}

impl Linked {
    pub fn new(object: &[u8]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [input, path] = ["code.o", "code.so"].map(|name| folder.path().join(name));
        std::fs::write(&input, object).unwrap();
        let mut link = Command::new("cc");
        link.args(["-shared", "-Wl,-Bsymbolic", "-o"]).args([&path, &input]);
        assert!(link.status().unwrap().success());
        Self { path, _folder: folder }
    }

    /// Also gives the address of `f0`.
    pub fn open(&self) -> (libloading::Library, usize) {
        // SAFETY: the library has no constructors, and only the symbol's address is taken.
        unsafe {
            let loaded = libloading::Library::new(&self.path).unwrap();
            let entry = *loaded.get::<usize>(b"f0").unwrap();
            (loaded, entry)
        }
    }
}

/// One that is open.
pub struct Library {
    pub file: Vec<u8>,
    pub base: u64,
    pub entry: usize,
    _loaded: libloading::Library,
}

impl Library {
    /// The IR defines `f0`.
    pub fn link(ir: &str) -> Self {
        Self::open(&Linked::new(&crate::support::compile(ir)))
    }

    pub fn open(linked: &Linked) -> Self {
        let ((loaded, entry), file) = (linked.open(), std::fs::read(&linked.path).unwrap());
        let stored = object::File::parse(&*file).unwrap().symbol_by_name("f0").unwrap().address();
        Self { file, base: entry as u64 - stored, entry, _loaded: loaded }
    }

    pub fn register(&self, runtime: &Runtime) -> Code {
        // SAFETY: the library outlives its `Code`, which only this thread runs.
        unsafe { runtime.register_linked(self.entry, &LoadOptions::new()) }.unwrap()
    }

    pub fn section(&self, name: &str) -> (std::ops::Range<u64>, Vec<u8>) {
        let file = object::File::parse(&*self.file).unwrap();
        let section = file.section_by_name(name).unwrap();
        (section.address()..section.address() + section.size(), section.data().unwrap().to_vec())
    }
}
