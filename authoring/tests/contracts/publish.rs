//! Publishing to, and pulling from, the embedded registry.

use kafka_contracts_authoring::{
    ContractFile, PublishOutcome::*, Published, Publisher, diff, diff_removal,
};
use kafka_contracts_registry::{EmbeddedRegistry, RegistryAdmin, RegistryConfig};
use kafka_contracts_serdes::{
    Deleted, ErrorKind, Phase, Result, Version, internal::support::runtime::block_on,
};

use crate::support::{
    DOWN, ENCRYPT, Folder, ORDER, UP, condition, contract, contract_text, domain_rules,
    renamed_order,
};

fn publish(publisher: Publisher<'_>, files: &[&ContractFile]) -> Result<Vec<Published>> {
    block_on(publisher.publish(&files.iter().copied().cloned().collect::<Vec<_>>()))
}

fn lines(registry: &EmbeddedRegistry, files: &[&ContractFile]) -> Vec<String> {
    let report = publish(Publisher::new(registry), files).unwrap();
    report.iter().map(|it| it.to_string().lines().next().unwrap().to_owned()).collect()
}

fn latest(registry: &EmbeddedRegistry) -> ContractFile {
    block_on(ContractFile::pull(registry, "orders-value", Version::Latest)).unwrap()
}

fn is_empty(registry: &EmbeddedRegistry) -> bool {
    block_on(registry.subjects(Deleted::Include)).unwrap().is_empty()
}

#[test]
fn publishing_twice_makes_one_version_and_a_dry_run_none() {
    let registry = EmbeddedRegistry::new();
    let one = contract(ORDER, "compatibility: FULL");
    let two = contract(ORDER, &domain_rules(&[&condition("positive", "message.total > 0")]));
    let outcomes = |publisher| -> Vec<_> {
        publish(publisher, &[&one, &two])
            .unwrap()
            .iter()
            .map(|it| (it.outcome, it.version))
            .collect()
    };
    let publisher = Publisher::new(&registry);
    let config = || block_on(registry.config(Some(one.subject()))).unwrap().compatibility.unwrap();
    assert_eq!(outcomes(publisher.dry_run(true)), [(WouldRegister, 1), (WouldRegister, 2)]);
    assert!(is_empty(&registry) && config().as_str() == "BACKWARD");
    assert_eq!(outcomes(publisher), [(Registered, 1), (Registered, 2)]);
    assert_eq!(outcomes(publisher), [(Superseded, 1), (Unchanged, 2)]);
    assert_eq!(config().as_str(), "FULL");
    assert_eq!(diff(&two, &latest(&registry)).unwrap().changes(), []);
}

#[test]
fn one_refused_file_keeps_all_out() {
    let registry = EmbeddedRegistry::new();
    let good = ContractFile::new("other", contract(ORDER, "").contract().clone());
    let bad = contract(ORDER, &domain_rules(&[&condition("r", "message.totl > 0")]));
    let error = publish(Publisher::new(&registry), &[&good, &bad]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidContract);
    assert!(
        error.message().contains("orders.yaml:5: error: rule `r`") && is_empty(&registry),
        "{error}"
    );
}

#[test]
fn a_file_without_rules_does_not_inherit_them() {
    let registry = EmbeddedRegistry::new();
    lines(&registry, &[&contract(ORDER, &domain_rules(&[ENCRYPT]))]);
    let (publisher, bare) = (Publisher::new(&registry), contract(ORDER, ""));
    let error = publish(publisher, &[&bare]).unwrap_err();
    assert!(error.kind() == ErrorKind::Conflict && error.message().contains("no longer encrypted"));
    assert_eq!(publish(publisher.allow_breaking(true), &[&bare]).unwrap()[0].version, 2);
    assert_eq!(latest(&registry).contract().rules(Phase::Domain), []);
    assert_eq!(lines(&registry, &[&bare]), ["orders-value: unchanged at version 2"]);
}

#[test]
fn a_major_version_needs_a_compatibility_group() {
    let registry = EmbeddedRegistry::new();
    lines(&registry, &[&contract(ORDER, "")]);
    let rest = format!(
        "metadata: {{properties: {{major_version: 2}}}}\nruleSet: {{migrationRules: [{UP}, {DOWN}]}}\n"
    );
    let error =
        publish(Publisher::new(&registry), &[&contract(&renamed_order(), &rest)]).unwrap_err();
    assert!(error.message().contains("add `compatibilityGroup: major_version`"), "{error}");
    let grouped = contract(&renamed_order(), &format!("{rest}compatibilityGroup: major_version"));
    assert_eq!(
        lines(&registry, &[&grouped]),
        ["orders-value: registered version 2, with new compatibility settings"]
    );
    assert_eq!(lines(&registry, &[&grouped]), ["orders-value: unchanged at version 2"]);
}

#[test]
fn references_go_first_and_are_pinned() {
    let (registry, folder) = (EmbeddedRegistry::new(), Folder::new());
    let customer = |more: &str| {
        let schema = format!("{{type: record, name: Customer, fields: [{more}]}}");
        folder.load("types/customer.yaml", &format!("subject: customer\nschema: {schema}"))
    };
    let schema =
        r#"{"type": "record", "name": "O", "fields": [{"name": "c", "type": "Customer"}]}"#;
    let order = |version: &str| {
        let reference =
            format!("references: [{{name: Customer, subject: customer, version: {version}}}]");
        folder.load("orders.yaml", &contract_text(schema, &reference))
    };
    let both = [&order("latest"), &customer("")];
    assert_eq!(
        lines(&registry, &both),
        ["customer: registered version 1", "orders-value: registered version 1"]
    );
    assert_eq!(lines(&registry, &[&order("1")]), ["orders-value: unchanged at version 1"]);

    let grown = customer("{name: id, type: long, default: 0}");
    let error = publish(Publisher::new(&registry), &[&order("3"), &grown]).unwrap_err();
    assert!(error.message().contains("asks for version 3"), "{error}");
    lines(&registry, &[&order("latest"), &grown]);
    assert_eq!(latest(&registry).contract().references[0].version, 2);
    assert!(latest(&registry).dependencies().unwrap()[0].1.schema.contains("\"id\""));
}

#[test]
fn a_redacted_pull_publishes_without_losing_the_secret() {
    let registry = EmbeddedRegistry::new();
    lines(
        &registry,
        &[&contract(ORDER, "metadata: {properties: {pager: s3cret}, sensitive: [pager]}")],
    );
    let pulled =
        ContractFile::parse(&latest(&registry).redacted().to_yaml().unwrap(), "p.yaml").unwrap();
    assert_eq!(lines(&registry, &[&pulled]), ["orders-value: unchanged at version 1"]);
    lines(&registry, &[&pulled.clone().with_property("owner", "checkout")]);
    assert_eq!(latest(&registry).contract().property("pager"), Some("s3cret"));
    let error = publish(Publisher::new(&EmbeddedRegistry::new()), &[&pulled]).unwrap_err();
    assert!(error.message().contains("`pager` is redacted"), "{error}");
}

fn registry_that_encrypts() -> EmbeddedRegistry {
    let (registry, mut config) = (EmbeddedRegistry::new(), RegistryConfig::new());
    config.override_rule_set =
        contract(ORDER, &domain_rules(&[ENCRYPT])).contract().rule_set.clone();
    registry.configure(&config).unwrap();
    registry
}

#[test]
fn the_registrys_own_rules_count_and_outlast_a_files_settings() {
    let registry = registry_that_encrypts();
    let files = ["", "compatibility: FULL\nmetadata: {properties: {owner: a}}"];
    for file in files.map(|rest| contract(ORDER, rest)) {
        lines(&registry, &[&file]);
        assert_eq!(latest(&registry).contract().rules(Phase::Domain).len(), 1);
        let as_stored = block_on(file.as_stored_by(&registry)).unwrap();
        assert_eq!(diff(&latest(&registry), &as_stored).unwrap().changes(), []);
        assert!(lines(&registry, &[&file])[0].contains("unchanged"));
    }
}

#[test]
fn a_subjects_own_config_that_hides_the_registrys_protection_is_breaking() {
    let (registry, file) = (registry_that_encrypts(), contract(ORDER, ""));
    let own = RegistryConfig::new().with_compatibility_group("major");
    block_on(registry.set_config(Some(file.subject()), &own)).unwrap();
    let error = publish(Publisher::new(&registry), &[&file]).unwrap_err();
    assert!(error.message().contains("own config hides") && is_empty(&registry), "{error}");
    publish(Publisher::new(&registry).allow_breaking(true), &[&file]).unwrap();
}

#[test]
fn a_review_approves_only_what_it_has_shown() {
    let (protected, bare) = (contract(ORDER, &domain_rules(&[ENCRYPT])), contract(ORDER, ""));
    assert!(diff_removal(&protected).unwrap().is_breaking());
    assert_eq!(diff_removal(&bare).unwrap().changes(), []);

    let registry = EmbeddedRegistry::new();
    lines(&registry, &[&protected]);
    let after = |reviewed: &[ContractFile]| {
        publish(Publisher::new(&registry).reviewed_against(reviewed), &[&bare])
    };
    assert!(after(&[]).is_err() && after(std::slice::from_ref(&bare)).is_err());
    assert_eq!(after(&[protected]).unwrap()[0].version, 2);
}

#[test]
fn a_contract_that_the_registrys_own_rule_would_make_a_slip_is_refused() {
    let (registry, file) = (registry_that_encrypts(), contract(&ORDER.replace("PII", "pii"), ""));
    let error = publish(Publisher::new(&registry), &[&file]).unwrap_err();
    assert!(error.message().contains("registry's defaults") && is_empty(&registry), "{error}");
}
