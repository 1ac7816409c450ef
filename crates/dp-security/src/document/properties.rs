//! Java's properties format.

use std::collections::HashSet;
use std::str::Chars;

use zeroize::Zeroizing;

use super::{Field, other_formats};
use crate::credentials::Quirks;
use crate::{CredentialsError, well_known_key};

const BLANKS: [char; 3] = [' ', '\t', '\x0c'];
const SEPARATORS: [char; 2] = ['=', ':'];
/// Java knows only the first two, and would make keys of the others.
const COMMENT_MARKS: [&str; 4] = ["#", "!", ";", "//"];

pub(super) fn parse(text: &str) -> Result<Vec<Field>, CredentialsError> {
    let mut fields = Vec::new();
    let (mut has_section, mut known_keys) = (false, HashSet::new());
    let mut lines = (1..).zip(physical_lines(text));
    // Sized once, since growing would leave copies that are never wiped.
    let mut line = Zeroizing::new(String::with_capacity(text.len()));
    while let Some((number, indented)) = lines.next() {
        let refuse = |cause: &str| CredentialsError::invalid(format_args!("line {number} {cause}"));
        let mut part = indented.trim_start_matches(BLANKS);
        // A lone backslash continues nothing, so a comment after it is still one.
        if COMMENT_MARKS.iter().any(|mark| part.starts_with(mark)) || part == "\\" {
            continue;
        }
        line.clear();
        while continues(part) {
            line.push_str(&part[..part.len() - 1]);
            part = lines.next().map_or("", |(_, next)| next.trim_start_matches(BLANKS));
        }
        line.push_str(part);

        if let Some(cause) = other_formats::recognise(&line) {
            return Err(refuse(cause));
        }
        // The last duplicate wins, which would silently pick some other profile's identity.
        if other_formats::is_section(&line) {
            if std::mem::replace(&mut has_section, true) || !known_keys.is_empty() {
                return Err(refuse(
                    "starts a second [section]; keep one set of credentials in a file",
                ));
            }
        } else if !line.is_empty() {
            let field = field(&line).map_err(refuse)?;
            let is_repeat = well_known_key(&field.name).is_some_and(|key| !known_keys.insert(key));
            let is_nested = indented.starts_with(BLANKS) && line.contains(": ");
            if is_repeat && is_nested || other_formats::starts_yaml_block(&line) {
                return Err(refuse("is YAML; write one set of credentials as key=value or JSON"));
            }
            fields.push(field);
        }
    }
    hide_doubtful_keys(&mut fields, text);
    Ok(fields)
}

/// A bare password reads as a key, and one such as `pa55:word` as a key and a value. That is likely
/// where it stands alone, or beside a line that is no property, such as a user's name.
fn hide_doubtful_keys(fields: &mut [Field], text: &str) {
    let is_word = |name: &str| name.chars().all(|c| c.is_ascii_alphabetic() || "_-.".contains(c));
    let is_stray =
        |field: &Field| field.quirks.lacks_separator && well_known_key(&field.name).is_none();
    let are_all_doubtful = match &*fields {
        [only] => !is_word(&only.name) || !text.contains('='),
        several => several.iter().any(is_stray),
    };
    for field in fields {
        // An empty value is a setting, but one that is all `=` is the end of some base64.
        field.quirks.stray =
            field.quirks.lacks_separator || field.is_bare() && !field.value.is_empty();
        field.quirks.unprintable_key = are_all_doubtful || field.is_bare();
    }
}

fn physical_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

fn continues(line: &str) -> bool {
    line.bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1
}

fn field(line: &str) -> Result<Field, &'static str> {
    let mut escaped = false;
    let key_end = line.find(|c: char| {
        let ends_key = !escaped && (BLANKS.contains(&c) || SEPARATORS.contains(&c));
        escaped = !escaped && c == '\\';
        ends_key
    });
    let (key, rest) = line.split_at(key_end.unwrap_or(line.len()));
    let rest = rest.trim_start_matches(BLANKS);
    let separated = rest.strip_prefix(SEPARATORS);
    let value = separated.unwrap_or(rest).trim_start_matches(BLANKS);

    let (name, _) = unescape(key)?;
    let (value, lost_backslash) = unescape(value)?;
    let quirks =
        Quirks { lacks_separator: separated.is_none(), lost_backslash, ..Quirks::default() };
    Ok(Field { name: name.to_string(), value, quirks })
}

/// The text without its escapes, and whether a backslash was probably meant literally.
fn unescape(text: &str) -> Result<(Zeroizing<String>, bool), &'static str> {
    let mut plain = Zeroizing::new(String::with_capacity(text.len()));
    let mut lost_backslash = false;
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        if c != '\\' {
            plain.push(c);
            continue;
        }
        let Some(escape) = chars.next() else { break };
        lost_backslash |= !matches!(escape, '\\' | 'u' | '=' | ':' | '#' | '!' | ' ');
        plain.push(match escape {
            't' => '\t',
            'n' => '\n',
            'r' => '\r',
            'f' => '\x0c',
            'u' => unicode_escape(&mut chars)
                .ok_or("has a malformed \\u escape; write a backslash itself twice")?,
            other => other,
        });
    }
    Ok((plain, lost_backslash))
}

fn unicode_escape(chars: &mut Chars<'_>) -> Option<char> {
    let first = utf16_unit(chars)?;
    char::from_u32(first.into()).or_else(|| {
        *chars = chars.as_str().strip_prefix("\\u")?.chars();
        char::decode_utf16([first, utf16_unit(chars)?]).next()?.ok()
    })
}

fn utf16_unit(chars: &mut Chars<'_>) -> Option<u16> {
    (0..4).try_fold(0, |unit: u16, _| Some(unit << 4 | chars.next()?.to_digit(16)? as u16))
}
