//! Prints the OpenAPI document that is kept in `docs/openapi.json`.

fn main() {
    println!("{:#}", viby_core::protocol::openapi("/api/viby"));
}
