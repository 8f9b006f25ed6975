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

/// The expected values are those of `jsonata` 2.2.2.
#[test]
fn a_regular_expression_means_what_it_does_in_javascript() {
    for (source, expected) in [
        (r"$replace('José Müller', /[^\w]/, '')", r#""JosMller""#),
        (r"$contains('٣٤٥', /^\d+$/)", "false"),
        (r"$contains('éa', /\ba/)", "true"),
        (r"$replace('<b>x</b>', /\<.*?\>/, '')", r#""x""#),
        (r"$match('k=v\r\n', /k=(.*)/).groups", r#"["v"]"#),
        (r"$replace('a\r\nb', /^.+$/m, 'x')", r#""x\r\nx""#),
        (r"$replace('a,b', /[+--]/, '')", r#""ab""#),
        (r"$replace('a&b~c', /[&&~~]/, '')", r#""abc""#),
        (r"$contains('a-b@c.org', /^[\w-\.]+@([\w-]+\.)+[\w-]{2,4}$/)", "true"),
        (r"$split('a b-c_d', /[\s-_]/)", r#"["a","b","c","d"]"#),
        (r"$replace('{{name}}!', /{{name}}/, 'x')", r#""x!""#),
        (r"$replace('a\n', /[^]/, 'x')", r#""xx""#),
        (r"$replace('a😀\t', /\uD83D\uDE00\cI|\x61/, 'x')", r#""xx""#),
    ] {
        assert_eq!(result(source, "{}").unwrap(), expected, "{source}");
    }
}

#[test]
fn a_text_or_a_picture_that_could_be_misread_is_refused() {
    for (source, cause) in [
        (r"$contains('a', /a\z/)", "escape"),
        (r"$split('a b', /\s*/)", "D1004"),
        ("$formatInteger(42, 'ORD-0000')", "between two digits"),
        ("$formatInteger(42, '0%')", "between two digits"),
        ("$fromMillis(0, '[D01.] [M01]')", "between two digits"),
        ("$fromMillis(0, missing, '+9999')", "time zone"),
        ("$toMillis('02/09/24', '[M01]/[D01]/[Y01]')", "century"),
        ("$toMillis('2024-03-05 12:05', '[Y]-[M]-[D] [h]:[m]')", "D3136"),
        ("$toMillis('2016-12-31T10:11:60Z')", "D3110"),
    ] {
        let error = result(source, "{}").unwrap_err().to_string();
        assert!(error.contains(cause), "{source}: {error}");
    }
    let euros = "$formatNumber(1234.5, '# ##0,00 €', {'decimal-separator': ',', 'grouping-separator': ' '})";
    assert_eq!(result(euros, "{}").unwrap(), r#""1 234,50 €""#);
}
