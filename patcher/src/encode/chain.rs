//! Tries cases one after another. Guards that all of them begin with are tested once, and
//! neighbours that differ only in their last guard share the rest.

use super::registers::Borrowed;
use super::{Code, Exits, Isa, Target, lower};
use crate::{Case, Guard};

fn shared_guards<'a>(cases: &[&'a Case]) -> &'a [Guard] {
    let [first, others @ ..] = cases else { return &[] };
    let in_common =
        |other: &&Case| first.guards.iter().zip(&other.guards).take_while(|(a, b)| a == b).count();
    &first.guards[..others.iter().map(in_common).min().unwrap_or(0)]
}

fn differ_only_in_key(one: &Case, other: &Case) -> bool {
    let (Some((key, leading)), Some((other_key, other_leading))) =
        (one.guards.split_last(), other.guards.split_last())
    else {
        return false;
    };
    let ends_alike = (&one.steps, one.store, one.transition, one.outcome, one.counter)
        == (&other.steps, other.store, other.transition, other.outcome, other.counter);
    ends_alike && leading == other_leading && key != other_key
}

/// Whether the last of the cases has code in common with those before it.
pub(super) fn last_is_shared(cases: &[&Case]) -> bool {
    !shared_guards(cases).is_empty()
        || matches!(cases, [.., one, other] if differ_only_in_key(one, other))
}

impl Exits<'_> {
    pub(super) fn borrowed_by<I: Isa>(&self, case: &Case) -> Borrowed {
        let borrowed =
            case.steps.as_ref().map(|steps| lower::borrowed::<I>(steps, self.operands).ok());
        borrowed.map_or_else(Borrowed::new, |it| it.expect("`Case::check` found enough"))
    }

    /// All that follows a case's own guards. It runs on if it succeeds.
    pub(super) fn finish<I: Isa>(
        &self,
        code: &mut Code,
        case: &Case,
        borrowed: &[u16],
        failure: Target,
    ) {
        if let Some(steps) = &case.steps {
            let emitted = lower::emit::<I>(code, steps, self.operands, borrowed, failure);
            assert!(emitted.is_ok(), "it has borrowed enough");
        }
        I::act(code, case, self.operands);
        if let Some(counter) = case.counter {
            I::count(code, counter);
        }
    }

    /// It runs on if none matches.
    pub(super) fn chain<I: Isa>(&self, code: &mut Code, cases: &[&Case]) {
        if cases.is_empty() {
            return I::land(code);
        }
        let shared = shared_guards(cases);
        shared.iter().for_each(|guard| I::guard(code, guard, self.operands, Target::Next));
        let failures = std::mem::take(&mut code.unlanded);
        for family in cases.chunk_by(|one, other| differ_only_in_key(one, other)) {
            self.test_family::<I>(code, family, shared.len());
            self.finish_and_leave::<I>(code, family[0]);
        }
        code.unlanded = failures;
        I::land(code);
    }

    /// Runs on if the guards of any of them hold. The first few are known to.
    fn test_family<I: Isa>(&self, code: &mut Code, family: &[&Case], known: usize) {
        let (last, others) = family.split_last().expect("a family has a case");
        let Some((last_key, leading)) = last.guards[known..].split_last() else { return };
        leading.iter().for_each(|guard| I::guard(code, guard, self.operands, Target::Next));
        let failures = std::mem::take(&mut code.unlanded);
        let mut found = Vec::new();
        for key in others.iter().filter_map(|case| case.guards.last()) {
            I::guard(code, key, self.operands, Target::Next);
            found.push(I::skip(code, None));
            I::land(code);
        }
        code.unlanded = failures;
        I::guard(code, last_key, self.operands, Target::Next);
        found.into_iter().for_each(|branch| I::arrive(code, branch));
    }

    /// Every failure so far, and any of its own, then lands.
    fn finish_and_leave<I: Isa>(&self, code: &mut Code, case: &Case) {
        let borrowed = self.borrowed_by::<I>(case);
        let failures = std::mem::take(&mut code.unlanded);
        self.finish::<I>(code, case, &borrowed, Target::Next);
        self.leave::<I>(code, case);
        if !code.unlanded.is_empty() {
            I::land(code);
            lower::restore::<I>(code, &borrowed);
        }
        code.unlanded = failures;
        I::land(code);
    }
}
