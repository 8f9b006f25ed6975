fn main() -> kafka_contracts::Result<()> {
    kafka_contracts::authoring::build_types(["orders.json"])
}
