//! Look-around, back-references and atomic groups.
//!
//! `fancy-regex` parses the pattern. Its own matcher bounds the backtracking of one call but not
//! the scanning in between, and does not tell what it used, so it cannot share a budget.

use std::ops::RangeInclusive;

use fancy_regex::{Assertion, Expr, LookAround};
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use super::{Budget, Extent, Paid, Refusal, Words};

const MOST_INSTRUCTIONS: usize = 50_000;
const STEPS_PER_INSTRUCTION_COMPILED: usize = 32;
const INSTRUCTIONS_RUN_PER_STEP: usize = 4;
const UNSET: usize = usize::MAX;

/// A pattern as a program that tries one choice after another.
pub struct Backtracker {
    program: Vec<Instruction>,
    /// Two for each group, and one for each loop.
    slots: usize,
    extent: Extent,
    words: Words,
}

#[derive(Clone)]
enum Instruction {
    Letter(Box<[ClassUnicodeRange]>),
    /// As many of these letters as there are, within the bounds, and then one fewer each time.
    Letters(Box<[ClassUnicodeRange]>, RangeInclusive<usize>),
    Assert(Assertion),
    /// Tries the first, then the second. Like every target, they are counted from here.
    Fork(isize, isize),
    Jump(isize),
    /// Stores the position in a slot.
    Mark(usize),
    /// Leaves a loop for the target if its turn, which began at the slot, consumed nothing.
    LeaveIfStuck(usize, isize),
    /// Jumps unless the group with this first slot has matched.
    UnlessSet(usize, isize),
    /// Matches what the group with this first slot matched.
    Again {
        slot: usize,
        ignore_case: bool,
    },
    /// Runs what follows up to its `Accept` as a look-around or an atomic group, then jumps.
    Inner(Option<LookAround>, isize),
    Accept,
}

/// How to go back.
enum Undo {
    Resume {
        at: usize,
        position: usize,
    },
    /// Resumes one letter before `position`, which is beyond `nearest`.
    Shorten {
        at: usize,
        position: usize,
        nearest: usize,
    },
    Restore {
        slot: usize,
        position: usize,
    },
}

impl Backtracker {
    pub(super) fn new(
        budget: &dyn Budget,
        pattern: &str,
        extent: Extent,
        words: Words,
    ) -> Result<Self, Refusal> {
        let tree = Expr::parse_tree(pattern).map_err(|e| Refusal::Invalid(e.to_string()))?.expr;
        // No more groups than brackets, so the slots of loops can follow those of groups.
        let groups = pattern.matches('(').count();
        let mut compiler =
            Compiler { budget, groups: 0, slots: 2 * groups + 2, most_groups: groups };
        let mut program = compiler.compile(&tree)?;
        program.push(Instruction::Accept);
        Ok(Self { program, slots: compiler.slots, extent, words })
    }

    pub(super) fn is_match(&self, budget: &dyn Budget, text: &str) -> Paid<bool> {
        budget.pay_for_memory(self.slots * size_of::<usize>())?;
        let (program, slots) = (&self.program[..], vec![UNSET; self.slots]);
        let mut search = Search {
            budget,
            program,
            text,
            words: self.words,
            slots,
            undo: Vec::new(),
            instructions: 0,
        };
        let end = (self.extent == Extent::Whole).then_some(text.len());
        let is_anchored =
            end.is_some() || matches!(program[0], Instruction::Assert(Assertion::StartText));
        let starts = 0..=if is_anchored { 0 } else { text.len() };
        for start in starts.filter(|it| text.is_char_boundary(*it)) {
            if search.run_from(0, start, end)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

struct Compiler<'b> {
    budget: &'b dyn Budget,
    groups: usize,
    most_groups: usize,
    slots: usize,
}

impl Compiler<'_> {
    fn compile(&mut self, expr: &Expr) -> Result<Vec<Instruction>, Refusal> {
        let mut code = Vec::new();
        match expr {
            Expr::Empty => {}
            Expr::Any { newline, .. } => {
                code.push(letter(if *newline { "(?s:.)" } else { "." }, false)?)
            }
            Expr::Delegate { inner, casei } => code.push(letter(inner, *casei)?),
            Expr::Literal { val, casei } => {
                for one in val.chars() {
                    code.push(letter(&format!(r"\x{{{:x}}}", u32::from(one)), *casei)?);
                }
            }
            Expr::Assertion(assertion) => code.push(Instruction::Assert(*assertion)),
            Expr::Concat(parts) => {
                for part in parts {
                    let part = self.compile(part)?;
                    self.append(&mut code, &part)?;
                }
            }
            Expr::Alt(choices) => {
                let mut exits = Vec::new();
                for (index, choice) in choices.iter().enumerate() {
                    let (choice, is_last) = (self.compile(choice)?, index + 1 == choices.len());
                    code.extend((!is_last).then_some(Instruction::Fork(1, length(&choice) + 2)));
                    self.append(&mut code, &choice)?;
                    exits.push(code.len());
                    code.push(Instruction::Accept);
                }
                for exit in exits {
                    code[exit] = Instruction::Jump(length(&code[exit..]));
                }
            }
            Expr::Group(inner) => {
                self.groups += 1;
                let slot = 2 * self.groups;
                code.push(Instruction::Mark(slot));
                code.extend(self.compile(inner)?);
                code.push(Instruction::Mark(slot + 1));
            }
            Expr::Backref { group, casei } if *group <= self.most_groups => {
                code.push(Instruction::Again { slot: 2 * group, ignore_case: *casei });
            }
            Expr::Conditional { condition, true_branch, false_branch } => {
                let group = match **condition {
                    Expr::BackrefExistsCondition { group, .. } if group <= self.most_groups => {
                        group
                    }
                    _ => return Err(unsupported()),
                };
                let (then, otherwise) = (self.compile(true_branch)?, self.compile(false_branch)?);
                code.push(Instruction::UnlessSet(2 * group, length(&then) + 2));
                self.append(&mut code, &then)?;
                code.push(Instruction::Jump(length(&otherwise) + 1));
                self.append(&mut code, &otherwise)?;
            }
            Expr::LookAround(inner, direction) => code = self.inner(inner, Some(*direction))?,
            Expr::AtomicGroup(inner) => code = self.inner(inner, None)?,
            Expr::Repeat { child, lo, hi, greedy } => {
                code = self.repeat(child, *lo, *hi, *greedy)?
            }
            _ => return Err(unsupported()),
        }
        Ok(code)
    }

    fn inner(
        &mut self,
        expr: &Expr,
        look: Option<LookAround>,
    ) -> Result<Vec<Instruction>, Refusal> {
        let mut code = self.compile(expr)?;
        code.push(Instruction::Accept);
        code.insert(0, Instruction::Inner(look, length(&code) + 1));
        Ok(code)
    }

    fn repeat(
        &mut self,
        expr: &Expr,
        fewest: usize,
        most: usize,
        greedy: bool,
    ) -> Result<Vec<Instruction>, Refusal> {
        let (body, mut code) = (self.compile(expr)?, Vec::new());
        if let ([Instruction::Letter(set)], true) = (&body[..], greedy) {
            return Ok(vec![Instruction::Letters(set.clone(), fewest..=most)]);
        }
        let fork =
            |skip| if greedy { Instruction::Fork(1, skip) } else { Instruction::Fork(skip, 1) };
        for _ in 0..fewest {
            self.append(&mut code, &body)?;
        }
        if most != usize::MAX {
            let mut forks = Vec::new();
            for _ in fewest..most {
                forks.push(code.len());
                code.push(Instruction::Accept);
                self.append(&mut code, &body)?;
            }
            for at in forks {
                code[at] = fork(length(&code[at..]));
            }
            return Ok(code);
        }
        let mut turn = body;
        if !matches!(turn[..], [Instruction::Letter(_)]) {
            turn.insert(0, Instruction::Mark(self.slots));
            turn.push(Instruction::LeaveIfStuck(self.slots, 2));
            self.slots += 1;
        }
        code.push(fork(length(&turn) + 2));
        self.append(&mut code, &turn)?;
        code.push(Instruction::Jump(-length(&turn) - 1));
        Ok(code)
    }

    fn append(&self, code: &mut Vec<Instruction>, more: &[Instruction]) -> Result<(), Refusal> {
        let ranges = |one: &Instruction| match one {
            Instruction::Letter(set) | Instruction::Letters(set, _) => set.len(),
            _ => 0,
        };
        let ranges: usize = more.iter().map(ranges).sum();
        self.budget.pay(STEPS_PER_INSTRUCTION_COMPILED * (more.len() + 1) + ranges)?;
        code.extend_from_slice(more);
        if code.len() > MOST_INSTRUCTIONS { Err(Refusal::TooCostly) } else { Ok(()) }
    }
}

/// The instruction for a pattern that matches one character.
fn letter(pattern: &str, ignore_case: bool) -> Result<Instruction, Refusal> {
    let tree =
        regex_syntax::ParserBuilder::new().case_insensitive(ignore_case).build().parse(pattern);
    let class = match tree?.into_kind() {
        HirKind::Class(Class::Unicode(class)) => Some(class),
        HirKind::Class(Class::Bytes(class)) => class.to_unicode_class(),
        HirKind::Literal(literal) => (str::from_utf8(&literal.0).ok())
            .and_then(|text| text.parse().ok())
            .map(|one| ClassUnicode::new([ClassUnicodeRange::new(one, one)])),
        _ => None,
    };
    Ok(Instruction::Letter(class.ok_or_else(unsupported)?.ranges().into()))
}

fn length(code: &[Instruction]) -> isize {
    code.len() as isize
}

fn unsupported() -> Refusal {
    Refusal::Invalid("it uses a construct that is not supported".to_owned())
}

struct Search<'s> {
    budget: &'s dyn Budget,
    program: &'s [Instruction],
    text: &'s str,
    words: Words,
    slots: Vec<usize>,
    undo: Vec<Undo>,
    instructions: usize,
}

impl Search<'_> {
    /// Where a match from `position` ends, which must be at `end` if that is given. It recurses only
    /// as deep as groups are nested, which the parser bounds.
    fn run_from(
        &mut self,
        mut at: usize,
        mut position: usize,
        end: Option<usize>,
    ) -> Paid<Option<usize>> {
        let floor = self.undo.len();
        loop {
            self.instructions += 1;
            if self.instructions.is_multiple_of(INSTRUCTIONS_RUN_PER_STEP) {
                self.budget.pay(1)?;
            }
            if matches!(self.program[at], Instruction::Accept) && end.is_none_or(|e| e == position)
            {
                self.forget_choices(floor)?;
                return Ok(Some(position));
            }
            match self.step(at, position)? {
                Some((jump, next)) => (at, position) = (at.wrapping_add_signed(jump), next),
                None => match self.go_back(floor) {
                    Some(choice) => (at, position) = choice,
                    None => return Ok(None),
                },
            }
        }
    }

    /// How far to jump and the new position, or `None` if the instruction does not match.
    fn step(&mut self, at: usize, position: usize) -> Paid<Option<(isize, usize)>> {
        let rest = &self.text[position..];
        Ok(match self.program[at] {
            Instruction::Letter(ref ranges) => (rest.chars().next())
                .filter(|&letter| has(ranges, letter))
                .map(|letter| (1, position + letter.len_utf8())),
            Instruction::Letters(ref ranges, ref counts) => {
                let (mut count, mut nearest, mut end) = (0, position, position);
                for letter in rest.chars().take(*counts.end()).take_while(|it| has(ranges, *it)) {
                    (count, end) = (count + 1, end + letter.len_utf8());
                    if count == *counts.start() {
                        nearest = end;
                    }
                }
                self.budget.pay(count / INSTRUCTIONS_RUN_PER_STEP)?;
                if count > *counts.start() {
                    self.remember(Undo::Shorten { at: at + 1, position: end, nearest })?;
                }
                (count >= *counts.start()).then_some((1, end))
            }
            Instruction::Assert(assertion) => {
                holds(assertion, self.words, &self.text[..position], rest).then_some((1, position))
            }
            Instruction::Fork(first, second) => {
                self.remember(Undo::Resume { at: at.wrapping_add_signed(second), position })?;
                Some((first, position))
            }
            Instruction::Jump(target) => Some((target, position)),
            Instruction::Mark(slot) => {
                self.remember(Undo::Restore { slot, position: self.slots[slot] })?;
                self.slots[slot] = position;
                Some((1, position))
            }
            Instruction::LeaveIfStuck(slot, target) => {
                Some((if self.slots[slot] == position { target } else { 1 }, position))
            }
            Instruction::UnlessSet(slot, target) => {
                Some((if self.slots[slot + 1] == UNSET { target } else { 1 }, position))
            }
            Instruction::Again { slot, ignore_case } => {
                let Some(earlier) = self.text.get(self.slots[slot]..self.slots[slot + 1]) else {
                    return Ok(None);
                };
                self.budget.pay_to_scan(earlier.len())?;
                (rest.get(..earlier.len()))
                    .filter(|next| {
                        *next == earlier || ignore_case && next.eq_ignore_ascii_case(earlier)
                    })
                    .map(|next| (1, position + next.len()))
            }
            Instruction::Inner(None, after) => {
                self.run_from(at + 1, position, None)?.map(|end| (after, end))
            }
            Instruction::Inner(Some(look), after) => {
                self.look_around(look, at, after, position)?.then_some((after, position))
            }
            Instruction::Accept => None,
        })
    }

    fn look_around(
        &mut self,
        look: LookAround,
        at: usize,
        after: isize,
        position: usize,
    ) -> Paid<bool> {
        let wanted = matches!(look, LookAround::LookAhead | LookAround::LookBehind);
        if matches!(look, LookAround::LookAhead | LookAround::LookAheadNeg) {
            return Ok(self.run_from(at + 1, position, None)?.is_some() == wanted);
        }
        let body = &self.program[at..at.wrapping_add_signed(after)];
        self.budget.pay_to_scan(body.len())?;
        let most_letters = |one: &Instruction| match one {
            Instruction::Jump(..0) | Instruction::Again { .. } => usize::MAX,
            Instruction::Letters(_, counts) => *counts.end(),
            _ => 1,
        };
        let farthest = body.iter().map(most_letters).fold(0, usize::saturating_add);
        let earlier = self.text[..position].char_indices().rev().map(|(start, _)| start);
        for start in [position].into_iter().chain(earlier).take(farthest) {
            if self.run_from(at + 1, start, Some(position))?.is_some() {
                return Ok(wanted);
            }
        }
        Ok(!wanted)
    }

    fn remember(&mut self, undo: Undo) -> Paid<()> {
        if self.undo.len() == self.undo.capacity() {
            let more = self.undo.len().max(16);
            self.budget.pay_for_memory(more * size_of::<Undo>())?;
            self.undo.reserve_exact(more);
        }
        self.undo.push(undo);
        Ok(())
    }

    /// The latest choice above `floor` that has not been tried.
    fn go_back(&mut self, floor: usize) -> Option<(usize, usize)> {
        while self.undo.len() > floor {
            match self.undo.pop()? {
                Undo::Resume { at, position } => return Some((at, position)),
                Undo::Shorten { at, position, nearest } => {
                    let position = self.text.floor_char_boundary(position - 1);
                    self.undo.extend((position > nearest).then_some(Undo::Shorten {
                        at,
                        position,
                        nearest,
                    }));
                    return Some((at, position));
                }
                Undo::Restore { slot, position } => self.slots[slot] = position,
            }
        }
        None
    }

    /// A group that has matched is not entered again, but its captures can still be undone.
    fn forget_choices(&mut self, floor: usize) -> Paid<()> {
        self.budget.pay_to_scan(self.undo.len() - floor)?;
        self.undo.extract_if(floor.., |undo| !matches!(undo, Undo::Restore { .. })).for_each(drop);
        Ok(())
    }
}

fn has(ranges: &[ClassUnicodeRange], letter: char) -> bool {
    let first = ranges.partition_point(|range| range.end() < letter);
    ranges.get(first).is_some_and(|range| range.start() <= letter)
}

fn holds(assertion: Assertion, words: Words, before: &str, after: &str) -> bool {
    let is_word = |letter: char| {
        (letter.is_ascii() || words == Words::Unicode) && regex_syntax::is_word_character(letter)
    };
    let (word_before, word_after) = (before.ends_with(is_word), after.starts_with(is_word));
    match assertion {
        Assertion::StartText => before.is_empty(),
        Assertion::EndText => after.is_empty(),
        Assertion::EndTextIgnoreTrailingNewlines { .. } => matches!(after, "" | "\n" | "\r\n"),
        Assertion::StartLine { .. } | Assertion::StartLineOniguruma { .. } => {
            before.is_empty() || before.ends_with('\n')
        }
        Assertion::EndLine { .. } => after.is_empty() || after.starts_with('\n'),
        Assertion::WordBoundary => word_before != word_after,
        Assertion::NotWordBoundary => word_before == word_after,
        Assertion::LeftWordBoundary => !word_before && word_after,
        Assertion::RightWordBoundary => word_before && !word_after,
        Assertion::LeftWordHalfBoundary => !word_before,
        Assertion::RightWordHalfBoundary => !word_after,
    }
}
