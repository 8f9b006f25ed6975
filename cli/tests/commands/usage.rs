//! Wrong calls.

use crate::support::run;

#[test]
fn a_misplaced_credential_is_not_quoted() {
    for call in [
        "serialize --topic t -X basic.auth.user.info:ann:hunter2==",
        "serialize --topic t -X rule.executors._default_.param.secret:hunter2==",
        "serialize --topic t -X basic.auth.user.info ann:hunter2",
        "serialize --topic t -X secret hunter2",
        "serialize --topic t --basic.auth.user.info=ann:hunter2",
        "serialize --topic t --key=hunter2",
        "serialize --topic t http://ann:hunter2@127.0.0.1:1",
        "serialize --topic t --config http://ann:hunter2@127.0.0.1:1",
        "http://ann:hunter2@127.0.0.1:1",
        "keys list --algorithm hunter2",
        "lint ann:hunter2",
        "publish -X secret hunter2",
        "pull http://ann:hunter2@127.0.0.1:1",
        "pull basic.auth.user.info=ann:hunter2",
    ] {
        let ran = run(&call.split(' ').collect::<Vec<_>>(), "");
        assert!(ran.status == 2 && !ran.stderr.contains("hunter2"), "{call}: {}", ran.stderr);
    }
}

#[test]
fn a_misspelt_word_is_shown() {
    for (call, word) in [(&["serialise"][..], "serialise"), (&["lint", "--stict"], "--stict")] {
        assert!(run(call, "").stderr.contains(word));
    }
}
