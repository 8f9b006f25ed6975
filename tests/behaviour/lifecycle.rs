//! What a contract's `lifecycle` lets through.

use kafka_contracts::{Contract, ErrorKind, Lifecycle, PlainJson, Selection};

use crate::support::{SUBJECT, TOPIC, Topic, builder, people, person, read_json};

fn in_state(contract: Contract, state: &str) -> Contract {
    contract.with_property("lifecycle", state).with_property("owner", "checkout")
}

#[test]
fn draft_and_retired_refuse_writes_by_the_owners_name_unless_that_state_is_allowed() {
    let states = [(Lifecycle::Draft, Lifecycle::Retired), (Lifecycle::Retired, Lifecycle::Draft)];
    for (contract, (state, other)) in people().into_iter().zip(states.into_iter().cycle()) {
        let contract = in_state(contract, &state.as_str().to_uppercase());
        let refusing = Topic::with(contract.clone(), |builder| builder.allow_lifecycle(other));
        let error = refusing.write(&person()).unwrap_err();
        assert_eq!((error.kind(), error.owner()), (ErrorKind::Lifecycle, Some("checkout")));
        assert!(error.to_string().contains("checkout") && !error.is_retriable());
        assert_eq!(
            refusing.serializer.warm_up_blocking().unwrap_err().kind(),
            ErrorKind::Lifecycle
        );

        let allowing = Topic::with(contract, |builder| builder.allow_lifecycle(state));
        let record = allowing.write(&person()).unwrap();
        let reader = builder(&allowing.registry).build().unwrap().deserializer(TOPIC);
        assert_eq!(read_json(&reader, &record).unwrap(), person());
    }
}

#[test]
fn no_state_is_active_and_an_unknown_one_refuses() {
    let [contract, ..] = people();
    assert!(Topic::new(contract.clone()).write(&person()).is_ok());
    assert!(Topic::new(in_state(contract.clone(), "active")).write(&person()).is_ok());
    let error = Topic::new(in_state(contract, "retierd")).write(&person()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidContract);
}

#[test]
fn the_state_is_that_of_the_version_that_writes() {
    let [contract, ..] = people();
    let topic = Topic::new(contract.clone());
    topic.registry.add(SUBJECT, in_state(contract, "draft")).unwrap();
    assert_eq!(topic.write(&person()).unwrap_err().kind(), ErrorKind::Lifecycle);
    let pinned = topic.serializer.with_selection(Selection::Version(1));
    assert!(pinned.serialize_blocking(&PlainJson(person().to_string())).is_ok());
}

#[test]
fn a_sensitive_owner_is_not_named() {
    let [contract, ..] = people();
    let mut contract = in_state(contract, "retired");
    contract.metadata.as_mut().unwrap().sensitive.insert("owner".into());
    let error = Topic::new(contract).write(&person()).unwrap_err();
    assert!(!format!("{error} {error:?}").contains("checkout"));
}
