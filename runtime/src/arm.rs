//! Prepares a module's sites before its code can be reached.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use stackmap_parser::sites::{Convention, Role, ValueType};
use stackmap_patcher::{Block, CodeSpace, PatchSite, Reach, SiteSpec, Text, host};

use crate::arch;
use crate::cache::{Cache, unconditional};
use crate::describe::SiteDescription;
use crate::error::{Error, Result, bail};
use crate::module::{Module, SiteInfo};
use crate::value::reference_count;

/// The thunks by which managed code reaches the runtime.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Thunks {
    pub(crate) miss: usize,
    pub(crate) miss_keeping_all: usize,
    pub(crate) redirect: usize,
    pub(crate) poll: usize,
    pub(crate) guard: usize,
    pub(crate) invalidation: usize,
    pub(crate) diversion: usize,
}

pub(crate) struct Arming<'a> {
    pub(crate) space: &'a CodeSpace,
    pub(crate) thunks: &'a Thunks,
    pub(crate) data_only: bool,
    pub(crate) has_miss_handler: bool,
    pub(crate) runtime_function: &'a dyn Fn(&str) -> Option<Callee>,
}

/// An address and, if it is a runtime function's, that function's parameters.
type Callee = (usize, Option<Box<[ValueType]>>);

/// A mistake here would lose a root, or make one of a number.
fn check_runtime_call(call: &SiteDescription, parameters: &[ValueType]) -> Result<()> {
    let name = &call.runtime_function;
    if call.convention != Convention::C {
        bail!(BadSite, "it calls the runtime function {name:?}, which needs the C convention");
    }
    for (index, &parameter) in parameters.iter().enumerate() {
        let argument = call.arguments.get(index).copied();
        let differs = |argument| reference_count(argument) != reference_count(parameter);
        if argument.is_none_or(differs) {
            let passed = argument.map_or("nothing".into(), |ty| format!("{ty:?}"));
            bail!(
                BadSite,
                "it passes {passed} as argument {index} of {name:?}, which was defined to take {parameter:?}"
            );
        }
    }
    Ok(())
}

/// What arming leaves beside the caches. Dropping it gives foreign code its own bytes back.
#[derive(Default)]
pub(crate) struct Armed {
    /// What to write, and where, to invalidate the module. Made now so that that cannot fail.
    pub(crate) invalidations: Vec<(Text, Vec<u8>)>,
    /// What its runtime calls were bound to.
    pub(crate) callees: FxHashSet<usize>,
    originals: Vec<(Text, Box<[u8]>)>,
    veneers: FxHashMap<usize, Block>,
}

impl Drop for Armed {
    fn drop(&mut self) {
        for (text, bytes) in &self.originals {
            // SAFETY: no thread is in the module, and it stays mapped until it has been unloaded.
            let _ = unsafe { text.write(text.addresses().start, bytes) };
        }
    }
}

impl Armed {
    /// A call from `site` to `target`, by way of a veneer if that is too far.
    fn call(&mut self, space: &CodeSpace, site: Range<usize>, target: usize) -> Result<Vec<u8>> {
        let reach = Reach::anywhere().near(site.clone(), host::REACH);
        let mut near =
            [Some(target), self.veneers.get(&target).map(Block::start)].into_iter().flatten();
        if let Some(address) = near.find(|&address| reach.covers(address..address)) {
            return Ok(host::call(site.start, address));
        }
        let veneer = place(
            space,
            &host::thunk(target, None),
            &Reach::anywhere().near(site.clone(), host::REACH / 2),
        )?;
        let call = host::call(site.start, veneer.start());
        // An earlier one that is out of reach from here is still in use.
        if let Some(earlier) = self.veneers.insert(target, veneer) {
            self.veneers.insert(earlier.start(), earlier);
        }
        Ok(call)
    }
}

/// Puts position-independent code in a new block.
pub(crate) fn place(space: &CodeSpace, code: &[u8], reach: &Reach) -> Result<Block> {
    let block = space.code(code.len(), 16, reach).map_err(Error::from_patcher)?;
    // SAFETY: the block is new.
    unsafe { block.text().write(block.start(), code) }.map_err(Error::from_patcher)?;
    Ok(block)
}

/// What a site is to become.
enum Purpose {
    Nothing,
    Cache { fallback: usize, is_miss: bool },
    Call(usize),
    InvalidationPoint,
}

impl Arming<'_> {
    /// # Safety
    /// No thread is in the module's code, or can reach it.
    pub(crate) unsafe fn arm(&self, module: &Module) -> Result<(Armed, Box<[Option<Cache>]>)> {
        let about = |site| move |error: Error| error.about(module.site_name(site));
        let purposes =
            module.sites.iter().map(|site| self.purpose_of(module, site).map_err(about(site)));
        let purposes = purposes.collect::<Result<Vec<_>>>()?;
        let mut armed = Armed::default();
        let caches = module.sites.iter().zip(purposes).map(|(site, purpose)| {
            // SAFETY: the caller's promise.
            unsafe { self.arm_site(module, site, purpose, &mut armed) }.map_err(about(site))
        });
        let caches = caches.collect::<Result<_>>()?;
        Ok((armed, caches))
    }

    fn purpose_of(&self, module: &Module, site: &SiteInfo) -> Result<Purpose> {
        let description = module.description(site.description);
        Ok(match description.role {
            Role::InvalidationPoint => Purpose::InvalidationPoint,
            Role::Guard if site.bytes.is_empty() => Purpose::Nothing,
            Role::Guard => Purpose::Call(self.thunks.guard),
            Role::Poll => Purpose::Call(self.thunks.poll),
            Role::RuntimeCall => match (self.runtime_function)(&description.runtime_function) {
                Some((address, parameters)) => {
                    parameters.map_or(Ok(()), |types| check_runtime_call(description, &types))?;
                    Purpose::Call(address)
                }
                None => bail!(
                    Symbol,
                    "it calls the runtime function {:?}; define that first, with `Runtime::define`",
                    description.runtime_function
                ),
            },
            _ if !description.is_cache() => Purpose::Nothing,
            _ => {
                let is_miss = site.target.is_none()
                    && (self.has_miss_handler || description.result.is_some());
                let miss = if site.keeps_all_registers {
                    self.thunks.miss_keeping_all
                } else {
                    self.thunks.miss
                };
                let fallback = site.target.unwrap_or(if is_miss {
                    miss
                } else {
                    arch::just_return as extern "C" fn() as usize
                });
                let smallest = PatchSite::smallest(self.data_only);
                match site.bytes.len() {
                    len if len >= smallest => Purpose::Cache { fallback, is_miss },
                    0 if description.result.is_none() && site.target.is_none() => Purpose::Nothing,
                    _ if !is_miss && site.target.is_none() => Purpose::Nothing,
                    len => bail!(
                        BadSite,
                        "it reserves {len} bytes, but a gate and a call need {smallest}; reserve more"
                    ),
                }
            }
        })
    }

    unsafe fn arm_site(
        &self,
        module: &Module,
        site: &SiteInfo,
        purpose: Purpose,
        armed: &mut Armed,
    ) -> Result<Option<Cache>> {
        let text = module.image.code_at(site.bytes.clone()).expect("a site is within its function");
        if module.image.is_foreign() && !matches!(purpose, Purpose::Nothing) {
            // SAFETY: the code is mapped, and nothing else writes it.
            armed.originals.push((text, unsafe { text.bytes() }.into()));
        }
        let (start, end) = (site.bytes.start, site.bytes.end);
        match purpose {
            Purpose::Nothing => {}
            Purpose::InvalidationPoint => {
                let call = armed.call(
                    self.space,
                    start..start + host::BRANCH,
                    self.thunks.invalidation,
                )?;
                armed.invalidations.push((text, call));
            }
            Purpose::Call(target) => {
                armed.callees.insert(target);
                let mut code = host::nops(site.bytes.len() - host::BRANCH);
                code.extend(armed.call(self.space, end - host::BRANCH..end, target)?);
                // SAFETY: no thread can reach the site.
                unsafe { text.write(start, &code) }.map_err(Error::from_patcher)?;
            }
            Purpose::Cache { fallback, is_miss } => {
                let operands = site.operands(module.description(site.description));
                let spec = SiteSpec { text, operands, fallback, data_only: self.data_only };
                // SAFETY: no thread can reach the site, and its cache is dropped before its module.
                let patch =
                    unsafe { PatchSite::arm(self.space, spec) }.map_err(Error::from_patcher)?;
                return Ok(Some(Cache::new(patch, (!is_miss).then(|| unconditional(site.target)))));
            }
        }
        Ok(None)
    }
}
