//! What JSONata's own suite leaves untested.

use crate::support::result;

#[test]
fn a_function_keeps_the_context_in_which_it_was_made() {
    let message = r#"{"n": "outer", "items": [{"n": "a"}, {"n": "b"}]}"#;
    for (source, expected) in [
        ("($f := function() {$.n}; items.$f())", r#"["outer","outer"]"#),
        ("($f := function() {$lookup($, 'n') & n}; items[0].($f()))", r#""outerouter""#),
        ("($f := function() {$.n}; items[$f() = 'outer'].n)", r#"["a","b"]"#),
        ("$map(items.function() {$.n}, function($f) {$f()})", r#"["a","b"]"#),
        // A built-in function takes the context of its call, under any name.
        ("($f := $uppercase; items.n.$f())", r#"["A","B"]"#),
    ] {
        assert_eq!(result(source, message).unwrap(), expected, "{source}");
    }
}

#[test]
fn an_empty_input_gives_what_jsonata_gives() {
    for (source, expected) in [
        ("[missing].{'n': n}", r#"{"x":[]}"#),
        ("[missing]^(n)", "{}"),
        ("$reduce([], function($a, $b) {$a + $b})", "{}"),
        ("$pad('a', missing)", r#"{"x":"a"}"#),
    ] {
        assert_eq!(result(&format!("{{'x': {source}}}"), "{}").unwrap(), expected, "{source}");
    }
}

#[test]
fn a_wide_object_is_merged_in_order_and_searched_within_the_budget() {
    let source = "($o := $merge([[1..20000].{'k' & $: $}, {'k2': 0}]); $keys := $keys($o); \
        [$keys[1], $count($keys), $sum($keys.$lookup($o, $))])";
    assert_eq!(result(source, "{}").unwrap(), r#"["k2",20000,200009998]"#);
}
