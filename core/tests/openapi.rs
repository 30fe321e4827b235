#[test]
fn the_committed_document_is_the_one_that_the_types_give() {
    let committed: Option<serde_json::Value> =
        serde_json::from_str(include_str!("../../docs/openapi.json")).ok();
    assert!(
        committed == Some(viby_core::protocol::openapi("/api/viby")),
        "docs/openapi.json is out of date. Run: cargo run -p viby-core --example openapi > docs/openapi.json"
    );
}
