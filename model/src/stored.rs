//! Opening the JSON files that poolsim writes.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::input::InputError;

/// Reads `text`, whose `format` may be at most `newest`. `expected` says what the file should be.
pub(crate) fn read<T: DeserializeOwned>(
    file: &str,
    text: &str,
    newest: u32,
    expected: &str,
) -> Result<T, InputError> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }

    let unreadable = |error: serde_json::Error| {
        InputError::new(error.to_string()).within(file).remedy(format!("give {expected}"))
    };
    let Header { format } = serde_json::from_str(text).map_err(unreadable)?;
    if format > newest {
        return Err(InputError::new(format!("format {format} is newer than this poolsim reads"))
            .within(file)
            .remedy("upgrade poolsim"));
    }
    serde_json::from_str(text).map_err(unreadable)
}
