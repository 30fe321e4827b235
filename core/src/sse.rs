//! Server-sent events, as the WHATWG HTML standard frames them.

use memchr::memchr2;

/// One thing that a stream said.
#[derive(Debug, PartialEq, Eq)]
pub enum Item<'a> {
    Event(Frame<'a>),
    Comment(&'a [u8]),
    /// How many milliseconds the server wants a client to wait before it reconnects.
    Retry(u64),
}

/// An event with data. Fields that were not sent are empty.
#[derive(Debug, PartialEq, Eq)]
pub struct Frame<'a> {
    pub id: &'a [u8],
    pub event: &'a [u8],
    pub data: &'a [u8],
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("one event is larger than {MAX_EVENT_BYTES} bytes")]
pub struct EventTooLarge;

/// Above the largest file, and well within what an isolate can hold.
pub const MAX_EVENT_BYTES: usize = 32_000_000;

/// Splits bytes into events, wherever the chunks were cut. It looks at each byte once.
#[derive(Debug, Default)]
pub struct Parser {
    /// The start of a line whose end has not arrived.
    partial: Vec<u8>,
    /// The last chunk ended in CR, so an LF that opens the next belongs to the same line ending.
    after_cr: bool,
    fields: Fields,
}

#[derive(Debug, Default)]
struct Fields {
    past_first_line: bool,
    id: Vec<u8>,
    event: Vec<u8>,
    /// Each data line, followed by LF.
    data: Vec<u8>,
}

impl Parser {
    /// Hands `on` each item that this chunk completes.
    pub fn push<E: From<EventTooLarge>>(
        &mut self,
        mut chunk: &[u8],
        mut on: impl FnMut(Item<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        while !chunk.is_empty() {
            if std::mem::take(&mut self.after_cr) {
                chunk = chunk.strip_prefix(b"\n").unwrap_or(chunk);
            }
            let end = memchr2(b'\n', b'\r', chunk).and_then(|at| chunk.split_at_checked(at));
            let Some((line, [ending, rest @ ..])) = end else {
                self.partial.extend_from_slice(chunk);
                break;
            };
            if self.partial.is_empty() {
                self.fields.line(line, &mut on)?;
            } else {
                self.partial.extend_from_slice(line);
                self.fields.line(&self.partial, &mut on)?;
                self.partial.clear();
            }
            self.after_cr = *ending == b'\r';
            chunk = rest;
        }
        if self.partial.len() + self.fields.data.len() > MAX_EVENT_BYTES {
            return Err(EventTooLarge.into());
        }
        Ok(())
    }

    /// Ends the stream. A last event that lacks its blank line still counts.
    pub fn finish<E: From<EventTooLarge>>(
        &mut self,
        on: impl FnMut(Item<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.after_cr = false;
        self.push(b"\n\n", on)
    }
}

impl Fields {
    fn line<E>(&mut self, mut line: &[u8], on: &mut impl FnMut(Item<'_>) -> Result<(), E>) -> Result<(), E> {
        if !std::mem::replace(&mut self.past_first_line, true) {
            line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        }
        if line.is_empty() {
            return self.dispatch(on);
        }
        let mut halves = line.splitn(2, |byte| *byte == b':');
        let (name, value) = (halves.next().unwrap_or_default(), halves.next().unwrap_or_default());
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match name {
            b"data" => {
                self.data.extend_from_slice(value);
                self.data.push(b'\n');
            }
            b"id" => value.clone_into(&mut self.id),
            b"event" => value.clone_into(&mut self.event),
            b"retry" => {
                if let Some(millis) = str::from_utf8(value).ok().and_then(|digits| digits.parse().ok()) {
                    on(Item::Retry(millis))?;
                }
            }
            b"" => on(Item::Comment(value))?,
            _ => {}
        }
        Ok(())
    }

    fn dispatch<E>(&mut self, on: &mut impl FnMut(Item<'_>) -> Result<(), E>) -> Result<(), E> {
        self.data.pop();
        if !self.data.is_empty() {
            on(Item::Event(Frame { id: &self.id, event: &self.event, data: &self.data }))?;
        }
        self.id.clear();
        self.event.clear();
        self.data.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> Vec<String> {
        let mut seen = Vec::new();
        let mut on = |item: Item<'_>| -> Result<(), EventTooLarge> {
            let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap();
            seen.push(match item {
                Item::Event(frame) => {
                    format!("{}|{}|{}", text(frame.id), text(frame.event), text(frame.data))
                }
                Item::Comment(comment) => format!("comment {}", text(comment)),
                Item::Retry(millis) => format!("retry {millis}"),
            });
            Ok(())
        };
        let mut parser = Parser::default();
        for chunk in chunks {
            parser.push(chunk, &mut on).unwrap();
        }
        parser.finish(&mut on).unwrap();
        seen
    }

    #[test]
    fn a_cut_at_any_byte_changes_nothing() {
        for ending in ["\r\n", "\n", "\r"] {
            let stream = "\u{feff}id: 7\nevent: note\ndata: €uro\ndata: 🦀\n\n".replace('\n', ending);
            let bytes = stream.as_bytes();
            for cut in 0..=bytes.len() {
                assert_eq!(parse([&bytes[..cut], &bytes[cut..]]), ["7|note|€uro\n🦀"], "cut at {cut}");
            }
            assert_eq!(parse(bytes.chunks(1)), ["7|note|€uro\n🦀"]);
        }
    }

    #[test]
    fn blocks_without_data_are_not_events() {
        let stream = b": keep-alive\n\nretry: 2500\n\ndata:\n\nevent: ping\n\ndata: {}\n\n";
        assert_eq!(parse([&stream[..]]), ["comment keep-alive", "retry 2500", "||{}"]);
    }

    #[test]
    fn an_unterminated_last_event_counts() {
        assert_eq!(parse([&b"data:one\n\ndata: two"[..]]), ["||one", "||two"]);
    }
}
