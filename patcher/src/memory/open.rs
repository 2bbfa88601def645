//! Makes pages of code writable for as long as any writer needs them.

use std::ops::Range;

use super::{Text, pool};
use crate::Error;
use crate::os::{self, page_size};

/// Keeps pages writable, so that many writes to them share two system calls.
#[derive(Debug, Default)]
pub struct OpenPages {
    runs: Vec<Run>,
}

/// Neighbouring pages with one protection.
#[derive(Debug)]
struct Run {
    pages: Range<usize>,
    is_guarded: bool,
}

impl OpenPages {
    /// Opens the pages of those texts that have no writable view. It is quickest if they ascend.
    ///
    /// # Safety
    /// The code stays mapped until the result is dropped.
    pub unsafe fn new(texts: impl IntoIterator<Item = Text>) -> Result<Self, Error> {
        let mut runs: Vec<Run> = Vec::new();
        for text in texts.into_iter().filter(Text::must_be_opened) {
            let Range { start, end } = text.addresses();
            let pages = start - start % page_size()..end.next_multiple_of(page_size());
            let is_guarded = text.is_guarded();
            let continues = |last: &&mut Run| {
                last.is_guarded == is_guarded
                    && (last.pages.start..=last.pages.end).contains(&pages.start)
            };
            match runs.last_mut().filter(continues) {
                Some(last) => last.pages.end = last.pages.end.max(pages.end),
                None => runs.push(Run { pages, is_guarded }),
            }
        }
        let mut open = Self::default();
        for run in runs {
            // SAFETY: the caller's promise.
            unsafe { run.open() }?;
            open.runs.push(run);
        }
        Ok(open)
    }
}

impl Run {
    fn each_page(&self) -> impl Iterator<Item = usize> + use<> {
        self.pages.clone().step_by(page_size())
    }

    /// # Safety
    /// The pages are mapped code.
    unsafe fn open(&self) -> Result<(), Error> {
        let mut pool = pool::lock();
        let are_all_open = self.each_page().all(|page| pool.open_pages.contains_key(&page));
        if !are_all_open {
            // SAFETY: the caller's promise.
            unsafe { os::protect_code(self.pages.clone(), true, self.is_guarded) }?;
        }
        for page in self.each_page() {
            *pool.open_pages.entry(page).or_default() += 1;
        }
        Ok(())
    }
}

impl Drop for OpenPages {
    fn drop(&mut self) {
        for run in &self.runs {
            let mut pool = pool::lock();
            let mut unneeded: Vec<Range<usize>> = Vec::new();
            for page in run.each_page() {
                let writers = pool.open_pages.get_mut(&page).expect("it was opened");
                *writers -= 1;
                if *writers > 0 {
                    continue;
                }
                pool.open_pages.remove(&page);
                match unneeded.last_mut().filter(|last| last.end == page) {
                    Some(last) => last.end += page_size(),
                    None => unneeded.push(page..page + page_size()),
                }
            }
            for pages in unneeded {
                // The writes have happened, so they stand even if a page stays open.
                // SAFETY: the promise of `new`.
                let _ = unsafe { os::protect_code(pages, false, run.is_guarded) };
            }
        }
    }
}
