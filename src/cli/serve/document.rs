//! Changing values in a scenario's text, and leaving its comments and layout as they are.

use poolsim::InputError;
use poolsim_model::scenario::Source;
use toml_edit::{DocumentMut, InlineTable, Item, Table, Value};

pub struct Document(DocumentMut);

impl Document {
    pub fn parse(text: &str) -> Result<Self, InputError> {
        text.parse().map(Self).map_err(|error| InputError::new(error.message()))
    }

    pub fn text(&self) -> String {
        self.0.to_string()
    }

    /// Sets the value at `path`: keys, and positions in lists as digits. Tables are added if need be.
    pub fn set(&mut self, path: &[String], mut value: Value) -> Result<(), InputError> {
        let missing = || InputError::new(format!("`{}` cannot be set", path.join(".")));
        let (mut item, mut is_top) = (self.0.as_item_mut(), true);
        for (step, later) in path.iter().zip((0..path.len()).rev()) {
            let mut added = match item {
                Item::Table(_) => Item::Table(Table::new()),
                _ => Item::Value(InlineTable::new().into()),
            };
            // A new table gets a heading only at the top, and otherwise a dotted key.
            added.as_table_like_mut().ok_or_else(missing)?.set_dotted(!is_top);
            item = if item.is_table_like() {
                let table = item.as_table_like_mut().ok_or_else(missing)?;
                table.entry(step).or_insert(if later > 0 { added } else { Item::None })
            } else {
                step.parse().ok().and_then(|at: usize| item.get_mut(at)).ok_or_else(missing)?
            };
            is_top = false;
        }
        match (&mut *item, &mut value) {
            (Item::Table(table), Value::InlineTable(keys)) if !table.is_dotted() => {
                table.clear();
                table.extend(std::mem::take(keys));
                table.fmt();
            }
            (old, _) => {
                *value.decor_mut() = old.as_value().map(Value::decor).cloned().unwrap_or_default();
                *old = Item::Value(value);
            }
        }
        Ok(())
    }

    /// Does what `--set` does with each `KEY=VALUE`.
    pub fn apply(&mut self, sets: &[String]) -> Result<(), InputError> {
        for (path, value) in Source::locate(&self.text(), sets)? {
            match &*path.join(".") {
                "duration" => _ = self.0.remove("requests"),
                "requests" => _ = self.0.remove("duration"),
                _ => {}
            }
            self.set(&path, value.parse().unwrap_or_else(|_| value.into()))?;
        }
        Ok(())
    }
}
