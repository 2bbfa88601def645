//! Prepares a module's sites before its code can be reached.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use stackmap_parser::sites::{Convention, Role, STACK_CHECK, SiteKind, THROW, ValueType};
use stackmap_patcher::{
    self as patcher, Block, CodeSpace, OpenPages, PatchSite, Reach, SiteSpec, Text, host,
};

use super::{Module, Saving, SiteDescription, SiteInfo, Thunk, Thunks, place};
use crate::arch::{self, Trampoline};
use crate::error::{Error, Result, bail};
use crate::value::reference_count;

pub(crate) struct Preparer<'a> {
    pub(crate) space: &'a CodeSpace,
    pub(crate) thunks: &'a Thunks,
    pub(crate) data_only: bool,
    pub(crate) has_miss_handler: bool,
    pub(crate) callee_named: &'a dyn Fn(&str) -> Option<Callee>,
}

/// What a runtime call is bound to.
pub(crate) struct Callee {
    pub(crate) address: usize,
    /// The same, for a statepoint that has nothing in a vector register, and only listed arguments.
    pub(crate) address_for_integers: usize,
    pub(crate) function: Option<Arc<dyn RuntimeFunction>>,
}

/// A closure of the VM's that managed code calls.
pub(crate) trait RuntimeFunction: Send + Sync {
    fn parameters(&self) -> &[ValueType];

    /// Refuses a call that agrees with it about references, but that it still cannot take.
    fn check_call(&self, _call: &SiteDescription) -> Result<()> {
        Ok(())
    }

    /// A way in for calls with these arguments, which begin with the parameters. The references
    /// among all of them are roots.
    fn thunk(
        self: Arc<Self>,
        space: &CodeSpace,
        trampoline: Trampoline,
        arguments: &[ValueType],
    ) -> Result<Thunk>;
}

/// A site that is laid out for a cache, with its gate closed.
pub(crate) struct EmptyCache {
    pub(crate) site_id: u64,
    pub(crate) patch: PatchSite,
    /// What it does when it has no cases, unless that is to miss.
    pub(crate) original: Option<patcher::Case>,
}

/// What preparing leaves beside the caches. Dropping it gives foreign code its own bytes back.
#[derive(Default)]
pub(crate) struct Prepared {
    /// What to write to invalidate the module. Made now so that that cannot fail.
    invalidations: Vec<Overwrite>,
    /// What its runtime calls were bound to.
    pub(crate) callees: FxHashSet<usize>,
    originals: Vec<Overwrite>,
    nearest_veneers: FxHashMap<usize, usize>,
    veneers: Vec<Block>,
    /// For calls that pass more references than their runtime function lists.
    thunks: Vec<Thunk>,
}

struct Overwrite {
    text: Text,
    bytes: Box<[u8]>,
}

impl Overwrite {
    /// # Safety
    /// As [`Text::write`].
    unsafe fn apply(&self) -> Result<(), patcher::Error> {
        // SAFETY: the caller's promise.
        unsafe { self.text.write(self.text.addresses().start, &self.bytes) }
    }
}

impl Drop for Prepared {
    fn drop(&mut self) {
        self.restore_original_bytes();
    }
}

impl Prepared {
    /// For when no thread is in the module, or can reach it.
    pub(crate) fn restore_original_bytes(&mut self) {
        // SAFETY: the module stays mapped until it has been unloaded.
        let _open = unsafe { OpenPages::new(self.originals.iter().map(|original| original.text)) };
        for original in self.originals.drain(..) {
            // SAFETY: no thread is in the module, and it stays mapped until it has been unloaded.
            let _ = unsafe { original.apply() };
        }
    }

    /// Writes a call to the runtime over each invalidation point's shadow.
    ///
    /// # Safety
    /// No thread is running the module's code, and a barrier comes before any goes on.
    pub(crate) unsafe fn open_invalidation_points(&self) -> Result<(), patcher::Error> {
        // SAFETY: the module is mapped while this lives.
        let _open = unsafe { OpenPages::new(self.invalidations.iter().map(|call| call.text)) }?;
        // SAFETY: a stopped thread is at a return address, and none lies within a shadow.
        self.invalidations.iter().try_for_each(|call| unsafe { call.apply() })
    }

    /// A call from `site` to `target`, by way of a veneer if that is too far.
    fn call(&mut self, space: &CodeSpace, site: Range<usize>, target: usize) -> Result<Vec<u8>> {
        let reach = Reach::anywhere().near(site.clone(), host::REACH);
        let known = [Some(target), self.nearest_veneers.get(&target).copied()];
        if let Some(address) = known.into_iter().flatten().find(|&at| reach.covers(at..at)) {
            return Ok(host::call(site.start, address));
        }
        let nearby = Reach::anywhere().near(site.clone(), host::REACH / 2);
        let veneer = place(space, &host::thunk(target, None), &nearby)?;
        let call = host::call(site.start, veneer.start());
        self.nearest_veneers.insert(target, veneer.start());
        self.veneers.push(veneer);
        Ok(call)
    }
}

/// What a site is to become.
enum Purpose {
    Nothing,
    Cache { fallback: usize, is_miss: bool },
    Call(usize),
    InvalidationPoint,
}

impl Preparer<'_> {
    /// Gives a cache for each site that can hold one, in the order of the module's sites.
    ///
    /// # Safety
    /// No thread is in the module's code, or can reach it.
    pub(crate) unsafe fn prepare(
        &self,
        module: &Module,
    ) -> Result<(Prepared, Vec<Option<EmptyCache>>)> {
        let about = |site| move |error: Error| error.about(module.site_name(site));
        // Every site is checked before any is written.
        let mut prepared = Prepared::default();
        let mut by_description = FxHashMap::default();
        let mut purposes = Vec::with_capacity(module.sites.len());
        for site in &module.sites {
            let description = module.description(site.description);
            let purpose = match by_description.get(&site.description) {
                Some(&callee) => Ok(Purpose::Call(callee)),
                None => self.purpose_of(site, description, &mut prepared),
            };
            if let Ok(Purpose::Call(callee)) = purpose {
                by_description.insert(site.description, callee);
            }
            purposes.push(purpose.map_err(about(site))?);
        }
        let mut caches = Vec::with_capacity(module.sites.len());
        for (site, purpose) in module.sites.iter().zip(purposes) {
            // SAFETY: the caller's promise.
            let cache = unsafe { self.prepare_site(module, site, purpose, &mut prepared) };
            caches.push(cache.map_err(about(site))?);
        }
        Ok((prepared, caches))
    }

    fn purpose_of(
        &self,
        site: &SiteInfo,
        description: &SiteDescription,
        prepared: &mut Prepared,
    ) -> Result<Purpose> {
        Ok(match description.role {
            Role::InvalidationPoint => Purpose::InvalidationPoint,
            Role::Guard if site.bytes.is_empty() => Purpose::Nothing,
            Role::Guard => Purpose::Call(self.thunks.guard),
            Role::Poll if description.defers_interrupts => {
                Purpose::Call(self.thunks.poll_without_interrupts)
            }
            Role::Poll => Purpose::Call(self.thunks.poll),
            Role::RuntimeCall => {
                Purpose::Call(self.bind_runtime_call(site, description, prepared)?)
            }
            _ if description.is_cache() => self.purpose_of_cache(site, description)?,
            _ => Purpose::Nothing,
        })
    }

    fn bind_runtime_call(
        &self,
        site: &SiteInfo,
        call: &SiteDescription,
        prepared: &mut Prepared,
    ) -> Result<usize> {
        let name = &call.runtime_function;
        match &**name {
            THROW => {
                return check_runtime_call(call, &[ValueType::Reference])
                    .map(|()| self.thunks.throw);
            }
            STACK_CHECK => return check_runtime_call(call, &[]).map(|()| self.thunks.stack_check),
            _ => {}
        }
        let Some(callee) = (self.callee_named)(name) else {
            bail!(
                Symbol,
                "it calls the runtime function {name:?}; define that first, with `Runtime::define`"
            );
        };
        let Some(function) = callee.function else { return Ok(callee.address) };
        check_runtime_call(call, function.parameters())?;
        function.check_call(call)?;
        let listed = function.parameters().len();
        let last_reference = call.arguments.iter().rposition(|&ty| reference_count(ty) > 0);
        let Some(last) = last_reference.filter(|&last| last >= listed) else {
            let has_only_integers = site.saving == Saving::None
                && call.kind == SiteKind::Statepoint
                && call.arguments.len() <= listed;
            return Ok(if has_only_integers {
                callee.address_for_integers
            } else {
                callee.address
            });
        };
        let arguments = [function.parameters(), &call.arguments[listed..=last]].concat();
        let thunk = function.thunk(self.space, arch::leave_by_call, &arguments)?;
        let address = thunk.addresses().start;
        prepared.thunks.push(thunk);
        Ok(address)
    }

    fn purpose_of_cache(&self, site: &SiteInfo, description: &SiteDescription) -> Result<Purpose> {
        let has_result = description.result.is_some();
        let is_miss = site.target.is_none() && (self.has_miss_handler || has_result);
        let smallest = PatchSite::smallest(self.data_only);
        let len = site.bytes.len();
        if len < smallest {
            let is_only_a_record = len == 0 && !has_result;
            if site.target.is_none() && (is_only_a_record || !is_miss) {
                return Ok(Purpose::Nothing);
            }
            bail!(
                BadSite,
                "it reserves {len} bytes, but a gate and a call need {smallest}; reserve more"
            );
        }
        let fallback = match site.target {
            Some(target) => target,
            None if !is_miss => arch::just_return as extern "C" fn() as usize,
            None => match site.saving {
                Saving::None => self.thunks.miss_with_integers,
                Saving::Arguments => self.thunks.miss,
                Saving::Narrow => self.thunks.miss_keeping_narrow,
                Saving::All => self.thunks.miss_keeping_all,
            },
        };
        Ok(Purpose::Cache { fallback, is_miss })
    }

    /// # Safety
    /// As [`Self::prepare`].
    unsafe fn prepare_site(
        &self,
        module: &Module,
        site: &SiteInfo,
        purpose: Purpose,
        prepared: &mut Prepared,
    ) -> Result<Option<EmptyCache>> {
        let text = module.image.code_at(site.bytes.clone()).expect("a site is within its function");
        if module.image.is_foreign() && !matches!(purpose, Purpose::Nothing) {
            // SAFETY: the code is mapped, and nothing else writes it.
            let bytes = unsafe { text.bytes() }.into();
            prepared.originals.push(Overwrite { text, bytes });
        }
        let Range { start, end } = site.bytes;
        match purpose {
            Purpose::Nothing => {}
            Purpose::InvalidationPoint => {
                let place = start..start + host::BRANCH;
                let call = prepared.call(self.space, place, self.thunks.invalidation)?;
                prepared.invalidations.push(Overwrite { text, bytes: call.into() });
            }
            Purpose::Call(target) => {
                prepared.callees.insert(target);
                let mut code = host::nops(site.bytes.len() - host::BRANCH);
                code.extend(prepared.call(self.space, end - host::BRANCH..end, target)?);
                // SAFETY: no thread can reach the site.
                unsafe { text.write(start, &code) }.map_err(Error::from_patcher)?;
            }
            Purpose::Cache { fallback, is_miss } => {
                let operands = site.operands(module.description(site.description));
                let spec = SiteSpec { text, operands, fallback, data_only: self.data_only };
                // SAFETY: no thread can reach the site, and its cache is dropped before its module.
                let patch =
                    unsafe { PatchSite::prepare(self.space, spec) }.map_err(Error::from_patcher)?;
                let original = (!is_miss).then(|| unconditional(site.target));
                return Ok(Some(EmptyCache { site_id: site.id, patch, original }));
            }
        }
        Ok(None)
    }
}

/// The case that only calls `target`, or does nothing.
fn unconditional(target: Option<usize>) -> patcher::Case {
    let outcome = target.map_or(patcher::Outcome::Nothing, patcher::Outcome::Call);
    patcher::Case { outcome, ..Default::default() }
}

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
