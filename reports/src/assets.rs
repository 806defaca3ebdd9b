//! The page's style sheets and scripts, for other pages that show a replay.

/// The colours and typefaces as CSS variables, light and dark.
pub const THEME_CSS: &str = include_str!("../assets/theme.css");
/// The player's style. It needs [`THEME_CSS`].
pub const PLAYER_CSS: &str = include_str!("../assets/player.css");
/// A module that imports nothing and exports `mount(element, film)`. [`replay`](crate::replay())
/// gives the film.
pub const PLAYER_JS: &str = include_str!("../assets/player.js");
/// The style of the report's text, tables and charts. It needs [`THEME_CSS`].
pub const REPORT_CSS: &str = include_str!("../templates/report.css");
