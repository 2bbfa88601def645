//! The way out of a site.

use std::ops::Deref;
use std::sync::atomic::Ordering;

use stackmap_parser::sites::{Convention, SiteKind, ValueType};
use stackmap_parser::{Location, LocationKind};

use super::checked::check_reply;
use super::leaving::{Leaving, Retry};
use super::reply::Outcome;
use super::{Call, MissHandler, Reply};
use crate::cache::{CacheState, Case};
use crate::code::{Site, add_case};
use crate::error::{Result, bail, error};
use crate::function::Function;
use crate::ids::SiteIndex;
use crate::module::{Ending, Request, Safepoint, SiteInfo};
use crate::stack::{Purpose, Values};
use crate::{arch, events};

/// A site at which no case matched. It is also the [`Call`] that the site made.
pub struct Miss<'a> {
    call: Call<'a>,
    at: &'a Safepoint,
    index: SiteIndex,
    /// How often the VM had cleared caches when the miss began.
    clears: u64,
}

impl<'a> Deref for Miss<'a> {
    type Target = Call<'a>;

    #[inline]
    fn deref(&self) -> &Call<'a> {
        &self.call
    }
}

impl<'a> Miss<'a> {
    fn info(&self) -> &'a SiteInfo {
        self.at.module.site(self.index)
    }

    /// The ID that the front end gave the site.
    #[inline]
    pub fn site_id(&self) -> u64 {
        self.info().id
    }

    /// The site.
    pub fn site(&self) -> Site {
        Site::new(&self.mutator().0.core, self.at.module, self.index)
    }

    /// The site's live values.
    #[inline]
    pub fn values(&self) -> Values<'a> {
        self.call.values(self.at)
    }

    /// As [`Site::add`]. But if caches have been [cleared](crate::Runtime::clear_caches) since the
    /// miss began, a case that depends on a key is dropped, since it may come from stale facts.
    ///
    /// # Safety
    /// As [`Site::add`].
    #[inline]
    pub unsafe fn add(&self, case: Case) -> Result<CacheState> {
        let core = &*self.mutator().0.core;
        let site = self.at.module.site_key(self.index);
        let added = core.write(|writer| {
            let may_be_stale = core.clears.load(Ordering::Relaxed) != self.clears;
            writer.patch(|caches, batch| add_case(core, site, case, may_be_stale, caches, batch))
        });
        added.map_err(|error| error.about(self.at.module.site_name(self.info())))
    }
}

impl Leaving<'_> {
    #[inline]
    pub(super) fn miss(self, at: &Safepoint, handler: Option<&MissHandler>) -> Result<Ending> {
        self.at_site(at, #[inline(always)] |miss| {
            let site = miss.info();
            site.count.fetch_add(1, Ordering::Relaxed);
            log::trace!(target: events::MISS, "site {} of module {} misses", site.id, at.module.id);
            match handler {
                Some(handler) => handler(miss),
                None => Reply(Outcome::Fail(error!(
                    BadSite,
                    "{} missed, but was loaded without `LoadOptions::on_miss`",
                    at.module.site_name(site)
                ))),
            }
        })
    }

    /// An `anyregcc` site calls an ordinary function.
    pub(super) fn call_redirected(self) -> Result<Ending> {
        let at = self.find(self.cursor().resume)?;
        let Some(site) = at.site.map(|index| at.module.site(index)) else {
            bail!(UnknownFrame, "no site ends at {}", at.resume)
        };
        let result = at.module.description(site.description).result.unwrap_or(ValueType::I64);
        let call = |function: &Function| {
            self.at_site(&at, |miss| {
                let arguments = Vec::from_iter(miss.arguments().iter());
                // SAFETY: whoever redirected the site vouched for the function.
                unsafe { miss.mutator().call_typed(function, &arguments, result) }.into()
            })
        };
        if let Some(function) = site.redirect.load_full() {
            match call(&function) {
                Err(error) if error.is_refusal() => {}
                ending => return ending,
            }
        }
        // It has just gone, so the site is about to do what it did at first.
        match site.target {
            Some(target) => self.reply(Reply::forward(target)),
            None => self.ask_module(Request::Miss),
        }
    }

    #[inline]
    fn at_site(self, at: &Safepoint, handler: impl Fn(&Miss<'_>) -> Reply) -> Result<Ending> {
        let Some(index) = at.site else { bail!(UnknownFrame, "no site ends at {}", at.resume) };
        let site = at.module.site(index);
        let description = at.module.description(site.description);
        let purpose = Purpose {
            hides_references: site.hides_references,
            words: site.words,
            ..Purpose::call(&site.arguments)
        };
        let is_patchpoint = description.kind == SiteKind::Patchpoint;
        let _pinned = is_patchpoint.then(|| self.seat.chain.pin(at.resume));
        self.ask(
            &purpose,
            Retry::Always,
            #[inline(always)]
            |call| {
                let clears = self.mutator().0.core.clears.load(Ordering::Acquire);
                handler(&Miss { call, at, index, clears })
            },
            #[inline(always)]
            |reply| {
                if self.is_checked() {
                    check_reply(&reply, description.result, at)?;
                }
                self.reply_at_site(reply, at, site)
            },
        )
    }

    /// Ends a site's call, changing no register but its result.
    #[inline(always)]
    fn reply_at_site(self, reply: Reply, at: &Safepoint, site: &SiteInfo) -> Result<Ending> {
        let description = at.module.description(site.description);
        let refuse = |reason: &str| Err(error!(BadCase, "{}: {reason}", at.module.site_name(site)));
        let register = match site.result {
            Some(Location { kind: LocationKind::Register { register, .. }, .. }) => Some(register),
            _ => None,
        };
        match (reply.0, register) {
            (Outcome::Forward(_), _) if description.convention == Convention::AnyReg => {
                refuse("an anyregcc site cannot forward its call")
            }
            (outcome @ (Outcome::Forward(_) | Outcome::Throw(_) | Outcome::Fail(_)), _) => {
                self.reply(Reply(outcome))
            }
            _ if description.result.is_none() => Ok(Ending::Resume),
            (Outcome::Scalar(bits, _), Some(register)) => {
                self.set(register, &bits.to_ne_bytes());
                Ok(Ending::Resume)
            }
            (Outcome::Vector(bytes, _), Some(register)) if arch::is_vector(register) => {
                self.set(register, &bytes);
                Ok(Ending::Resume)
            }
            _ => refuse("the miss handler gave no result of the site's type"),
        }
    }
}
