//! The state of one evaluation: its budget, its memory and its variables.

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::BTreeSet,
    fmt,
    time::SystemTime,
};

use bumpalo::{
    Bump,
    collections::{String as ArenaString, Vec as ArenaVec},
};
use kafka_contracts_serdes::Limits;

use kafka_contracts_serdes::internal::support::pattern::BYTES_BUILT_PER_STEP;
pub(crate) use kafka_contracts_serdes::internal::support::pattern::BYTES_SCANNED_PER_STEP;

use kafka_contracts_serdes::internal::LimitsExt;

use super::{
    Attempt, Cause, Constant, List, MapIndex, Time, Val,
    pattern::{Dialect, Pattern},
};

/// A thread keeps an arena of up to this size for its next evaluation.
const ARENA_BYTES_KEPT: usize = 256 << 10;

thread_local! {
    static SPARE_MEMORY: Cell<Option<Box<Memory>>> = const { Cell::new(None) };
}

/// The settings that evaluation depends on.
#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub limits: Limits,
    pub dialect: Dialect,
    /// Whether Avro's timestamps and decimals are converted.
    pub logical_types: bool,
    /// Whether the result may take a date or time to a field of another unit.
    pub may_change_units: bool,
    /// Whether an integer or a text may stand for something else: with either of those, and in the
    /// JSON form.
    pub reads_provenance: bool,
}

/// The variables that describe the field of a `CEL_FIELD` rule.
#[derive(Clone, Copy)]
pub(crate) struct FieldFacts<'a> {
    pub name: &'a str,
    pub full_name: &'a str,
    pub type_name: &'a str,
    pub tags: &'a [String],
}

#[derive(Clone, Copy)]
pub(crate) enum FieldVariable {
    Name,
    FullName,
    TypeName,
    Tags,
}

/// The innermost variable, and those around it.
pub(crate) struct Scope<'s, 'a> {
    pub value: Val<'a>,
    pub outer: Option<&'s Scope<'s, 'a>>,
}

/// Where an evaluation builds its values. It costs nothing until it is used.
#[derive(Default)]
pub(crate) struct Arena(OnceCell<Box<Memory>>);

#[derive(Default)]
struct Memory {
    values: Bump,
    /// The last pattern that was not a literal, since a loop tends to repeat it.
    pattern: RefCell<Option<(String, Pattern)>>,
    /// The addresses and lengths of the record's texts that stand for bytes.
    texts_of_bytes: RefCell<BTreeSet<(usize, usize)>>,
}

pub(crate) struct Run<'a> {
    pub options: &'a Options,
    pub constants: &'a [Constant],
    pub field: &'a FieldFacts<'a>,
    pub map_indexes: Cell<Option<&'a MapIndex<'a>>>,
    arena: &'a Arena,
    steps_left: Cell<u64>,
    now: Cell<Option<Time>>,
}

/// A string that pays for its memory as it grows.
pub(crate) struct Text<'r, 'a> {
    run: &'r Run<'a>,
    text: ArenaString<'a>,
}

impl<'a> Run<'a> {
    #[inline]
    pub fn new(options: &'a Options, constants: &'a [Constant], arena: &'a Arena) -> Self {
        Self {
            options,
            constants,
            field: &FieldFacts { name: "", full_name: "", type_name: "", tags: &[] },
            map_indexes: Cell::new(None),
            arena,
            steps_left: Cell::new(options.limits.expression_cost),
            now: Cell::new(None),
        }
    }

    /// Replaces the budget.
    #[inline]
    pub fn with_budget(self, steps: u64) -> Self {
        self.steps_left.set(steps);
        self
    }

    pub fn steps_left(&self) -> u64 {
        self.steps_left.get()
    }

    #[inline(always)]
    pub fn pay(&self, steps: usize) -> Attempt<()> {
        let left = self.steps_left.get().checked_sub(steps as u64);
        self.steps_left.set(left.unwrap_or(0));
        left.map(|_| ()).ok_or(Cause::OverBudget)
    }

    #[inline(always)]
    pub fn pay_to_scan(&self, bytes: usize) -> Attempt<()> {
        self.pay(bytes / BYTES_SCANNED_PER_STEP)
    }

    #[inline(always)]
    pub fn pay_for_memory(&self, bytes: usize) -> Attempt<()> {
        self.pay(bytes.div_ceil(BYTES_BUILT_PER_STEP))
    }

    /// The depth of a container's children, if the limit allows them.
    pub fn descend(&self, depth: usize) -> Attempt<usize> {
        if depth < self.options.limits.depth_in_rules() {
            Ok(depth + 1)
        } else {
            Err(Cause::TooDeep)
        }
    }

    /// Room for `capacity` items. The caller must not push more.
    pub fn buffer<T>(&self, capacity: usize) -> Attempt<ArenaVec<'a, T>> {
        self.pay_for_memory(capacity.saturating_mul(size_of::<T>()))?;
        Ok(ArenaVec::with_capacity_in(capacity, &self.arena.memory().values))
    }

    /// Moves a value that needs no drop into the arena.
    pub fn store<T>(&self, value: T) -> Attempt<&'a T> {
        self.pay_for_memory(size_of::<T>())?;
        Ok(self.arena.memory().values.alloc(value))
    }

    pub fn joined_bytes(&self, left: &[u8], right: &[u8]) -> Attempt<&'a [u8]> {
        let mut bytes = self.buffer(left.len() + right.len())?;
        bytes.extend_from_slices_copy(&[left, right]);
        Ok(bytes.into_bump_slice())
    }

    /// An empty string with room for `capacity` bytes.
    pub fn text(&self, capacity: usize) -> Attempt<Text<'_, 'a>> {
        self.pay_for_memory(capacity)?;
        let text = ArenaString::with_capacity_in(capacity, &self.arena.memory().values);
        Ok(Text { run: self, text })
    }

    /// `arguments` as a string.
    pub fn print(&self, arguments: fmt::Arguments<'_>) -> Attempt<&'a str> {
        let mut text = self.text(32)?;
        text.print(arguments)?;
        Ok(text.finish())
    }

    /// Matches `text` against a pattern that was computed.
    pub fn matches(&self, text: &str, pattern: &str) -> Attempt<bool> {
        self.pay_to_scan(pattern.len())?;
        let mut last = self.arena.memory().pattern.borrow_mut();
        let (_, compiled) = match &mut *last {
            Some(known) if known.0 == pattern => known,
            last => {
                let compiled = super::pattern::compile(self, pattern)?;
                last.insert((pattern.to_owned(), compiled))
            }
        };
        Ok(compiled.is_match(self, text)?)
    }

    /// Notes that this very text stands for bytes, which matters if it is moved to a decimal.
    pub fn note_text_of_bytes(&self, text: &str) -> Attempt<()> {
        self.pay(2)?;
        self.arena.memory().texts_of_bytes.borrow_mut().insert((text.as_ptr().addr(), text.len()));
        Ok(())
    }

    pub fn is_text_of_bytes(&self, text: &str) -> bool {
        let place = (text.as_ptr().addr(), text.len());
        self.arena.0.get().is_some_and(|memory| memory.texts_of_bytes.borrow().contains(&place))
    }

    /// The clock, read at most once.
    pub fn now(&self) -> Val<'a> {
        let now = self.now.get().unwrap_or_else(|| {
            Time::from_nanos(match SystemTime::UNIX_EPOCH.elapsed() {
                Ok(since) => since.as_nanos() as i128,
                Err(before) => -(before.duration().as_nanos() as i128),
            })
        });
        self.now.set(Some(now));
        Val::Timestamp(now)
    }

    #[inline(always)]
    pub fn field_variable(&self, variable: FieldVariable) -> Val<'a> {
        match variable {
            FieldVariable::Name => Val::Str(self.field.name),
            FieldVariable::FullName => Val::Str(self.field.full_name),
            FieldVariable::TypeName => Val::Str(self.field.type_name),
            FieldVariable::Tags => Val::List(List::Tags(self.field.tags)),
        }
    }
}

impl<'s, 'a> Scope<'s, 'a> {
    #[inline(always)]
    pub fn root(value: Val<'a>) -> Self {
        Self { value, outer: None }
    }

    #[inline(always)]
    pub fn with(&'s self, value: Val<'a>) -> Self {
        Self { value, outer: Some(self) }
    }

    /// The variable that lies `distance` scopes out.
    #[inline(always)]
    pub fn get(&self, distance: usize) -> &Val<'a> {
        let mut scope = self;
        for _ in 0..distance {
            scope = scope.outer.expect("variables are resolved against the scopes that a rule has");
        }
        &scope.value
    }
}

impl Arena {
    fn memory(&self) -> &Memory {
        self.0.get_or_init(|| SPARE_MEMORY.try_with(Cell::take).ok().flatten().unwrap_or_default())
    }
}

impl Drop for Arena {
    #[inline]
    fn drop(&mut self) {
        if let Some(memory) = self.0.take() {
            memory.recycle();
        }
    }
}

impl Memory {
    fn recycle(mut self: Box<Self>) {
        self.values.reset();
        self.pattern.take();
        self.texts_of_bytes.get_mut().clear();
        if self.values.allocated_bytes() <= ARENA_BYTES_KEPT {
            // A thread that is ending has no use for it.
            let _ = SPARE_MEMORY.try_with(|spare| spare.set(Some(self)));
        }
    }
}

impl<'a> Text<'_, 'a> {
    pub fn push(&mut self, more: &str) -> Attempt<()> {
        let (length, capacity) = (self.text.len(), self.text.capacity());
        if more.len() > capacity - length {
            let grown = (length + more.len()).max(2 * capacity);
            self.run.pay_for_memory(grown)?;
            self.text.reserve_exact(grown - length);
        }
        self.text.push_str(more);
        Ok(())
    }

    pub fn push_char(&mut self, letter: char) -> Attempt<()> {
        self.push(letter.encode_utf8(&mut [0; 4]))
    }

    pub fn print(&mut self, arguments: fmt::Arguments<'_>) -> Attempt<()> {
        fmt::Write::write_fmt(self, arguments).map_err(|_| Cause::OverBudget)
    }

    pub fn as_mut_str(&mut self) -> &mut str {
        &mut self.text
    }

    pub fn finish(self) -> &'a str {
        self.text.into_bump_str()
    }
}

impl fmt::Write for Text<'_, '_> {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        self.push(more).map_err(|_| fmt::Error)
    }
}
