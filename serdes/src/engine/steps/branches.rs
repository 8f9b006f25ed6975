//! Keeps ciphertext from changing which JSON Schema branch a record takes.
//!
//! If it did, a later rule could miss a tagged value, or a reader could miss an encrypted one. So
//! each encryption rule must cover the same values in clear, at its turn, and after it.

use super::{Stages, Step, Work, fields::located};
use crate::{
    Error, ErrorKind,
    engine::{
        Attempt, Stop,
        scratch::{Draft, Tools},
        walk::Walk,
    },
    rules::Halt,
    schema::RecordType,
};

/// Notes what each such rule covers, before anything is encrypted.
pub(super) fn survey(
    stages: &Stages,
    draft: &mut Draft<'_>,
    tools: &mut Tools,
) -> Result<(), Halt> {
    tools.survey.clear();
    for step in stages.steps() {
        if let Work::Field { walk, guards_branches: true, .. } = &step.work {
            tools.cells.clear();
            walk.collect(&mut draft.tape, draft.root, &mut tools.trail, &mut tools.cells)?;
            tools.survey.extend(tools.cells.iter().map(|&cell| (step.position, cell)));
        }
    }
    Ok(())
}

pub(super) fn check_all(
    stages: &Stages,
    record: &RecordType,
    draft: &mut Draft<'_>,
    tools: &mut Tools,
    run: &mut Attempt<'_>,
) -> Result<(), Stop> {
    for step in stages.steps() {
        // A rule whose failure was tolerated has had its action.
        let has_failed = run.journal.tolerated.iter().any(|it| it.rule() == Some(&step.rule.name));
        if let (Work::Field { walk, guards_branches: true, .. }, false) = (&step.work, has_failed)
            && let Err(halt) = check(step, walk, record, draft, tools)
        {
            step.settle(Err(halt), None, run)?;
        }
    }
    Ok(())
}

pub(super) fn check(
    step: &Step,
    walk: &Walk,
    record: &RecordType,
    draft: &mut Draft<'_>,
    tools: &mut Tools,
) -> Result<(), Halt> {
    tools.cells.clear();
    walk.collect(&mut draft.tape, draft.root, &mut tools.trail, &mut tools.cells)?;
    let mut in_clear = tools.survey.iter().filter(|it| it.0 == step.position).map(|it| it.1);
    let mut now = tools.cells.iter().copied();
    loop {
        match (in_clear.next(), now.next()) {
            (before, after) if before == after && before.is_some() => {}
            (Some(at), _) | (_, Some(at)) => {
                let message = "the rules would change which branch of the schema the value takes, \
                               so a reader could not find it: tag the property outside its branches";
                let error = Error::new(ErrorKind::Encryption, message);
                return Err(located(error, at, record, draft).into());
            }
            (None, None) => return Ok(()),
        }
    }
}
