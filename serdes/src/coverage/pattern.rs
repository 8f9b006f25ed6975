//! The wildcard paths of `metadata.tags`.
//!
//! `*` is any run within one name, `**` any run, and `?` one character of a name. Everything else
//! stands for itself. A path is matched a step at a time, so a walk knows when none can match any
//! more, and a JSON member whose own name has a dot is still one name.

/// Several patterns, compiled into one automaton.
#[derive(Debug, Default)]
pub struct TagPatterns {
    tokens: Vec<Token>,
    /// Where each pattern's tokens begin.
    starts: Vec<State>,
}

/// A position in a pattern that the text so far can have reached.
pub(crate) type State = u32;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Token {
    Literal(char),
    OneCharacter,
    RunInName,
    AnyRun,
    /// The pattern of this number has matched.
    End(u32),
}

impl TagPatterns {
    /// Adds a pattern, and gives its number.
    pub fn add(&mut self, pattern: &str) -> usize {
        let number = self.starts.len();
        self.starts.push(self.tokens.len() as State);
        let text = pattern.replace("**.*", "**");
        let mut characters = text.chars().peekable();
        while let Some(character) = characters.next() {
            self.tokens.push(match character {
                '*' if characters.next_if_eq(&'*').is_some() => Token::AnyRun,
                '*' => Token::RunInName,
                '?' => Token::OneCharacter,
                literal => Token::Literal(literal),
            });
        }
        self.tokens.push(Token::End(number as u32));
        number
    }

    /// Whether a pattern matches the whole of `name`, in which every dot ends a name.
    pub fn matches(&self, pattern: usize, name: &str) -> bool {
        // Most patterns end in a field's name, which turns nearly every other name away at once.
        let end = self.starts.get(pattern + 1).map_or(self.tokens.len(), |next| *next as usize) - 1;
        let last = self.tokens[self.starts[pattern] as usize..end].iter().rev();
        let suffix =
            last.map_while(|it| if let Token::Literal(it) = it { Some(*it) } else { None });
        if suffix.zip(name.chars().rev()).any(|(wanted, found)| wanted != found) {
            return false;
        }
        let mut states = Vec::new();
        self.push(&mut states, 0, self.starts[pattern]);
        for character in name.chars() {
            self.advance(&mut states, 0, character, character == '.');
        }
        self.matched(&states).next().is_some()
    }

    /// The states of `patterns`, in ascending order, after the `$` that a JSON path begins with.
    pub(crate) fn at_root(&self, patterns: impl IntoIterator<Item = usize>) -> Vec<State> {
        let mut states = Vec::new();
        patterns.into_iter().for_each(|pattern| self.push(&mut states, 0, self.starts[pattern]));
        self.advance(&mut states, 0, '$', false);
        states
    }

    /// Moves the states from `from` on into an object's member.
    pub(crate) fn enter_member(&self, states: &mut Vec<State>, from: usize, name: &str) {
        self.advance(states, from, '.', true);
        for character in name.chars() {
            if states.len() == from {
                break;
            }
            self.advance(states, from, character, false);
        }
    }

    /// Moves the states from `from` on into a list's item. A path may give the position, as Java
    /// spells it, or leave it out, as the other clients do.
    pub(crate) fn enter_item(&self, states: &mut Vec<State>, from: usize, index: usize) {
        let end = states.len();
        states.extend_from_within(from..);
        let mut digits = itoa::Buffer::new();
        for character in ["[", digits.format(index), "]"].into_iter().flat_map(str::chars) {
            self.advance(states, end, character, false);
        }
        sort_and_dedup(states, from);
    }

    /// The numbers of the patterns that match where `states` stand.
    pub(crate) fn matched(&self, states: &[State]) -> impl Iterator<Item = usize> {
        states.iter().filter_map(|&state| match self.tokens[state as usize] {
            Token::End(pattern) => Some(pattern as usize),
            _ => None,
        })
    }

    pub(crate) fn is_end(&self, state: State) -> bool {
        matches!(self.tokens[state as usize], Token::End(_))
    }

    /// Whether `state`, at the end of a name, can still lead to a match further in.
    pub(crate) fn goes_on(&self, state: State) -> bool {
        match self.tokens[state as usize] {
            Token::Literal(next) => matches!(next, '.' | '['),
            token => !matches!(token, Token::End(_)),
        }
    }

    /// A member's name that would take `state` further, with `*` for what the pattern leaves open.
    pub(crate) fn next_name(&self, state: State) -> Option<String> {
        let rest = match &self.tokens[state as usize..] {
            [Token::Literal('.'), rest @ ..] | rest @ [Token::AnyRun, ..] => rest,
            _ => return None,
        };
        let name = rest.iter().map_while(|token| match token {
            Token::Literal('.' | '[') | Token::End(_) => None,
            Token::Literal(character) => Some(*character),
            _ => Some('*'),
        });
        Some(name.collect())
    }

    /// The position in a list that `state` is about to ask for.
    pub(crate) fn next_index(&self, state: State) -> Option<usize> {
        let [Token::Literal('['), rest @ ..] = &self.tokens[state as usize..] else { return None };
        let digits = rest.iter().map_while(|token| match token {
            Token::Literal(digit @ '0'..='9') => Some(*digit),
            _ => None,
        });
        digits.collect::<String>().parse().ok()
    }

    /// Replaces the states from `from` on, which are in ascending order, with their successors.
    fn advance(&self, states: &mut Vec<State>, from: usize, character: char, ends_name: bool) {
        let end = states.len();
        for at in from..end {
            let state = states[at];
            match self.tokens[state as usize] {
                Token::Literal(literal) if literal == character => {
                    self.push(states, end, state + 1)
                }
                Token::OneCharacter if !ends_name => self.push(states, end, state + 1),
                Token::RunInName if !ends_name => self.push(states, end, state),
                Token::AnyRun => self.push(states, end, state),
                _ => {}
            }
        }
        states.drain(from..end);
    }

    /// Adds `state` to the list that begins at `from`, and the states after runs that are empty.
    fn push(&self, states: &mut Vec<State>, from: usize, mut state: State) {
        loop {
            if states[from..].last().is_none_or(|last| *last < state) {
                states.push(state);
            }
            if !matches!(self.tokens[state as usize], Token::RunInName | Token::AnyRun) {
                return;
            }
            state += 1;
        }
    }
}

/// Makes a set of the states from `from` on, without allocating.
pub(crate) fn sort_and_dedup(states: &mut Vec<State>, from: usize) {
    states[from..].sort_unstable();
    let mut kept = from;
    for at in from..states.len() {
        if kept == from || states[kept - 1] != states[at] {
            states[kept] = states[at];
            kept += 1;
        }
    }
    states.truncate(kept);
}

#[cfg(test)]
mod tests {
    use super::TagPatterns;

    #[test]
    fn wildcards_respect_dots_and_everything_else_is_literal() {
        let mut patterns = TagPatterns::default();
        for (pattern, name, expected) in [
            ("**.ssn", "com.acme.User.ssn", true),
            ("**.ssn", "ssn", false),
            ("**.ssn", "User.xssn", false),
            ("*.ssn", "acme.User.ssn", false),
            ("User.s?n", "User.ssn", true),
            ("User?ssn", "User.ssn", false),
            ("**.*", "ssn", true),
            ("$.items*.sku", "$.items[0].sku", true),
            ("$.items[0].sku", "$.items[0].sku", true),
            ("$.a+(b).*", "$.a+(b).c", true),
            ("$.*", "$.line\nbreak", true),
            ("user.ssn", "User.ssn", false),
            ("a*a*a", "aaaaa", true),
        ] {
            let number = patterns.add(pattern);
            assert_eq!(patterns.matches(number, name), expected, "{pattern} on {name}");
        }
    }

    #[test]
    fn a_json_path_is_matched_by_its_steps() {
        let mut patterns = TagPatterns::default();
        let all = ["$.a.*", "$.a[1].b.c", "$.a[0].*", "$.*", "**.c"].map(|it| patterns.add(it));
        let mut states = patterns.at_root(all);
        patterns.enter_member(&mut states, 0, "a");
        patterns.enter_item(&mut states, 0, 1);
        patterns.enter_member(&mut states, 0, "b.c");
        assert_eq!(Vec::from_iter(patterns.matched(&states)), [0, 1, 4]);
    }
}
