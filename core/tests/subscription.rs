//! A client's decisions about an event stream.
#![allow(clippy::unwrap_used)]

use serde_json::{Value, json};
use viby_core::protocol::Cursor;
use viby_core::subscription::{Network, Next, ProtocolError, Subscription};

fn frame(cursor: u64, event_type: &str) -> String {
    let data =
        json!({ "cursor": cursor.to_string(), "type": event_type, "generationId": "g", "data": "€🦀" });
    format!("id: {cursor}\nevent: {event_type}\ndata: {data}\n\n")
}

fn cursors(subscription: &mut Subscription) -> Vec<u64> {
    let events: Vec<Value> =
        subscription.take_events().map(|json| serde_json::from_slice(&json).unwrap()).unwrap_or_default();
    events.iter().map(|event| event.get("cursor").unwrap().as_str().unwrap().parse().unwrap()).collect()
}

#[test]
fn a_connection_cut_at_any_byte_gives_each_event_once() {
    let log = [frame(1, "a"), frame(2, "b"), frame(10, "generation.succeeded")].concat();
    for (cut, closes_cleanly) in (0..log.len()).flat_map(|cut| [(cut, true), (cut, false)]) {
        let mut subscription = Subscription::new(None, 0, 5);
        subscription.receive(log.as_bytes().get(..cut).unwrap()).unwrap();
        if closes_cleanly {
            subscription.close();
        }
        let mut seen = cursors(&mut subscription);
        assert_eq!(subscription.cursor(), seen.last().copied().map(Cursor));
        subscription.disconnected(Network::Online, None, 0.0);
        subscription.receive(log.as_bytes()).unwrap();
        seen.extend(cursors(&mut subscription));
        assert_eq!((seen, subscription.is_finished()), (vec![1, 2, 10], true), "cut at {cut}");
    }
}

#[test]
fn only_a_terminal_event_that_still_stands_ends_the_stream() {
    let mut subscription = Subscription::new(None, 0, 5);
    subscription.receive(format!(": superseded\n\n{}", frame(1, "generation.failed")).as_bytes()).unwrap();
    assert!(!subscription.is_finished());
    subscription.receive([frame(2, "generation.cancelled"), frame(3, "late")].concat().as_bytes()).unwrap();
    assert_eq!((cursors(&mut subscription), subscription.is_finished()), (vec![1, 2], true));

    let mut caught_up = Subscription::new(Some(Cursor(2)), 0, 5);
    caught_up.receive(b": end\n\n").unwrap();
    assert!(caught_up.is_finished());
}

#[test]
fn reconnects_back_off_until_a_sign_of_life_and_are_free_while_offline() {
    let mut subscription = Subscription::new(None, 1_000, 4);
    let mut next = |network, retry_after| subscription.disconnected(network, retry_after, 0.0);
    let wait = |delay_ms| Next::Reconnect { delay_ms };
    assert_eq!([(); 3].map(|()| next(Network::Online, None)), [1_000, 2_000, 4_000].map(wait));
    assert!((0..1_000).all(|_| next(Network::Offline, None) != Next::GiveUp));
    assert_eq!(
        [next(Network::Online, Some(20_000)), next(Network::Online, None)],
        [wait(20_000), Next::GiveUp]
    );

    subscription.receive(b"retry: 200\n\n: heartbeat\n\n").unwrap();
    assert_eq!(subscription.disconnected(Network::Online, None, 1.0), wait(150));
}

#[test]
fn a_frame_that_is_not_an_event_is_an_error() {
    let receive = |frame: &str| Subscription::new(None, 0, 5).receive(frame.as_bytes());
    assert!(matches!(receive("data: nonsense\n\n"), Err(ProtocolError::Malformed(_))));
    assert!(matches!(
        receive("data: {\"cursor\":\"1\",\"type\":\"a\"}\n\n"),
        Err(ProtocolError::Malformed(_))
    ));
    assert_eq!(receive(&frame(1, "a").replace("id: 1", "id: 2")), Err(ProtocolError::WrongId));
}
