//! What holds for any body, whatever the protocol.

use serde_json::json;
use viby_core::model::ModelEvent;

use crate::support::*;

fn hello() -> String {
    sse(&[chunk(json!({ "content": "Hello €" })), last_chunk("stop")])
}

#[test]
fn blocks_without_json_are_passed_over() {
    let events =
        decode(&compatible(), &format!(": keep-alive\n\nretry: 2500\n\ndata:\n\ndata: ping\n\n{}", hello()));
    assert!(matches!(&events[..], [ModelEvent::Text(text), ModelEvent::Finished(_)] if text == "Hello €"));
}

#[test]
fn keep_alives_are_not_progress() {
    let idle = sse(&[
        json!({ "type": "ping" }),
        json!({ "type": "keepalive" }),
        json!({ "type": "response.in_progress", "response": {} }),
        json!({ "choices": [] }),
        chunk(json!({ "role": "assistant", "content": "", "reasoning": null, "reasoning_details": [] })),
    ]);
    for model in every_protocol() {
        let mut events = Vec::new();
        model.decoder().push(format!(": PROCESSING\n\n{idle}").as_bytes(), &mut events);
        assert_eq!(events, [], "{model:?}");
    }
}

#[test]
fn hidden_reasoning_is_progress() {
    let thoughts = [
        json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "thinking" } }),
        json!({ "type": "response.reasoning_summary_text.delta", "delta": "Hm" }),
        chunk(json!({ "reasoning_content": "Hm" })),
    ];
    for (model, thought) in every_protocol().into_iter().zip(thoughts) {
        let mut events = Vec::new();
        model.decoder().push(sse(&[thought]).as_bytes(), &mut events);
        assert_eq!(events, [ModelEvent::Progress], "{model:?}");
    }
}

#[test]
fn loose_framing_is_accepted() {
    let stream = hello() + "data: [DONE]\n\n";
    for body in
        [stream.replace('\n', "\r\n"), stream.replace("\n\n", "\n"), stream.replace("data: ", "data:")]
    {
        assert_eq!(reply(&decode(&compatible(), &body)).blocks, [text("Hello €")]);
    }
}

#[test]
fn a_stream_that_drops_before_its_finish_reason_is_a_retryable_failure() {
    let stream = hello();
    for end in 0..stream.trim_end().len() {
        let error = failure(&feed(&compatible(), [&stream.as_bytes()[..end]]));
        assert_eq!(
            (&*error.message, error.retryable),
            ("The model's reply ended before it was complete.", true)
        );
    }
    for model in every_protocol() {
        assert!(failure(&decode(&model, "data: {}\n\ndata: [DONE]\n\n")).retryable);
    }
}

#[test]
fn a_garbled_event_is_not_skipped() {
    let stream = format!("data: {{\"choices\":[{{\"delta\":{{\"content\":\"lo\n\n{}", hello());
    assert!(failure(&decode(&compatible(), &stream)).retryable);
}

#[test]
fn nothing_is_said_after_the_end() {
    let (mut decoder, mut events) = (compatible().decoder(), Vec::new());
    decoder.push(format!("{0}data: [DONE]\n\n{0}", hello()).as_bytes(), &mut events);
    decoder.push(hello().as_bytes(), &mut events);
    decoder.finish(&mut events);
    decoder.finish(&mut events);
    assert!(matches!(events[..], [ModelEvent::Text(_), ModelEvent::Finished(_)]));
}

#[test]
fn a_character_cut_between_its_surrogates_is_put_together() {
    let delta = |escaped| format!("data: {{\"choices\":[{{\"delta\":{{\"content\":\"{escaped}\"}}}}]}}\n\n");
    let stream = [r"a\ud83e", r"\udd80b", r"\\ud83e"].map(delta).concat() + &sse(&[last_chunk("stop")]);
    assert_eq!(texts(&decode(&compatible(), &stream)), ["a", "🦀b", r"\ud83e"]);
}

#[test]
fn a_document_that_is_no_reply_points_at_the_base_url() {
    for model in every_protocol() {
        for body in
            ["\n<!doctype html>\n<title>Sign in</title>", "Server is running", r#"{"status":"ok"}"#, "[1]"]
        {
            let error = failure(&decode(&model, body));
            assert!(
                error.message.ends_with("Check the base URL.") && !error.retryable,
                "{model:?} {body}: {error}"
            );
        }
    }
}

#[test]
fn an_error_sent_with_status_200_is_reported_without_the_key() {
    for model in every_protocol() {
        let error = json!({ "error": { "message": format!("Busy, {KEY}") } });
        for body in [error.to_string(), json!([error]).to_string(), sse(&[error])] {
            assert_eq!(
                failure(&decode(&model, &body)).message,
                "The model provider reported an error: Busy, [redacted]"
            );
        }
    }
}

#[test]
fn a_reply_without_end_is_given_up() {
    let (mut decoder, mut events) = (compatible().decoder(), Vec::new());
    let megabyte = vec![b' '; 1_000_000];
    for _ in 0..65 {
        decoder.push(&megabyte, &mut events);
    }
    assert!(failure(&events).message.contains("larger than"));
}
