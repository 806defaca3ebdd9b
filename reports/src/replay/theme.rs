//! The colours of `theme.css`, for drawing without a browser.

use std::collections::BTreeMap;

use plotters::style::RGBColor;

use super::film::Paint;
use crate::assets::THEME_CSS;

pub struct Theme(BTreeMap<Paint, RGBColor>);

impl Theme {
    /// Reads each `--name: light-dark(#rrggbb, #rrggbb);`.
    pub fn new(is_dark: bool) -> Self {
        let colour = |line: &'static str| {
            let (name, values) = line.trim().strip_prefix("--")?.split_once(": light-dark(")?;
            let digits = values.split('#').nth(1 + usize::from(is_dark))?.get(..6)?;
            let [_, red, green, blue] = u32::from_str_radix(digits, 16).ok()?.to_be_bytes();
            Some((name, RGBColor(red, green, blue)))
        };
        Self(THEME_CSS.lines().filter_map(colour).collect())
    }

    pub fn colour(&self, paint: Paint) -> RGBColor {
        self.0[paint]
    }

    pub fn colours(&self) -> impl Iterator<Item = RGBColor> {
        self.0.values().copied()
    }
}
