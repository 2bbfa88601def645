//! Tries a case at a real site.

use stackmap_examples::{Result, compile, print_instructions};
use stackmap_runtime::{Case, Code, Function, LoadOptions, Mutator, Options, Runtime};

/// What the miss handler gives, and no case does.
const MISSED: u64 = 0xdead_0000;

const IR: &str = r#"
declare REF @llvm.experimental.patchpoint.p1(i64, i32, ptr, i32, ...)
declare REF @miss(REF, REF, REF) "stackmap-miss"

define REF @patchpoint(REF %a, REF %b, REF %c) {
  %result = call anyregcc REF (i64, i32, ptr, i32, ...)
      @llvm.experimental.patchpoint.p1(i64 0, i32 64, ptr null, i32 3, REF %a, REF %b, REF %c)
  ret REF %result
}

define REF @collecting(REF %a, REF %b, REF %c) gc "statepoint-example" {
  %result = call REF @miss(REF %a, REF %b, REF %c) "statepoint-id"="1" "statepoint-num-patch-bytes"="64"
  ret REF %result
}

; A function of the language, which shows what it was called with as three digits.
define i64 @digits(i64 %first, i64 %second, i64 %third) {
  %hundreds = mul i64 %first, 100
  %tens = mul i64 %second, 10
  %both = add i64 %hundreds, %tens
  %all = add i64 %both, %third
  ret i64 %all
}

; An accessor, which adds its argument to the object's first field.
define i64 @accessor(REF %object, i64 %more) {
  %field = getelementptr i8, REF %object, i64 16
  %old = load i64, REF %field
  %new = add i64 %old, %more
  store i64 %new, REF %field
  ret i64 %new
}
"#;

pub struct Sites {
    pub runtime: Runtime,
    mutator: Mutator,
    code: Code,
}

/// A site that holds one case.
pub struct Trial<'a> {
    sites: &'a Sites,
    title: &'a str,
    id: usize,
}

impl Sites {
    pub fn new() -> Result<Self> {
        let runtime = Runtime::with_options(Options::new().checked(true))?;
        let ir = IR.replace("REF", "ptr addrspace(1)");
        // SAFETY: the code is that above, and nothing follows what the handler gives.
        let code =
            unsafe { runtime.load(&compile(&ir)?, &LoadOptions::new().on_miss(|_| MISSED)) }?;
        Ok(Self { mutator: runtime.attach()?, runtime, code })
    }

    pub fn function(&self, name: &str) -> Result<Function> {
        Ok(self.code.function(name)?)
    }

    /// Puts the case in a patchpoint, which spills no register.
    pub fn patchpoint<'a>(&'a self, title: &'a str, case: Case) -> Result<Trial<'a>> {
        self.install(0, title, case)
    }

    /// Puts the case in a site from which it can call.
    pub fn collecting<'a>(&'a self, title: &'a str, case: Case) -> Result<Trial<'a>> {
        self.install(1, title, case)
    }

    fn install<'a>(&'a self, id: usize, title: &'a str, case: Case) -> Result<Trial<'a>> {
        let site = &self.code.sites()[id];
        site.reset()?;
        // SAFETY: each entry of the catalogue tries its case only on what it is right for.
        unsafe { site.add(case) }?;
        let cached = site.cases()?.remove(0);
        print!("\n{title}\n{}", cached.case);
        print_instructions(&cached.machine_code, site.address());
        Ok(Trial { sites: self, title, id })
    }
}

impl Trial<'_> {
    /// Checks the result, and that the handler was not reached.
    pub fn hits(&self, arguments: &[u64], result: u64) -> Result<&Self> {
        assert_eq!(self.run(arguments)?, (result, 0), "{}", self.title);
        Ok(self)
    }

    pub fn misses(&self, arguments: &[u64]) -> Result<&Self> {
        assert_eq!(self.run(arguments)?, (MISSED, 1), "{}", self.title);
        Ok(self)
    }

    /// Gives the result and the number of misses.
    fn run(&self, arguments: &[u64]) -> Result<(u64, u64)> {
        let site = &self.sites.code.sites()[self.id];
        let function = self.sites.function(["patchpoint", "collecting"][self.id])?;
        let (mut all, before) = ([0; 3], site.count());
        all[..arguments.len()].copy_from_slice(arguments);
        // SAFETY: the function takes three values, which its case's guards check.
        let result = unsafe { self.sites.mutator.call(&function, &all) }?;
        Ok((result, site.count() - before))
    }
}
