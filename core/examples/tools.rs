//! Prints the definitions of the agent's tools that are kept in `docs/tools.json`.

fn main() {
    println!("{:#}", serde_json::json!(*viby_core::tools::Tool::specs()));
}
