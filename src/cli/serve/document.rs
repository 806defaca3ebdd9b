//! Changing values in a scenario's text, and leaving its comments and layout as they are.

use poolsim::InputError;
use serde_json::Value as Json;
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

    /// Does what `--set` does with `KEY=VALUE`. `resolved` is the scenario as it was read.
    pub fn apply(&mut self, set: &str, resolved: &Json) -> Result<(), InputError> {
        let (key, value) = set.split_once('=').ok_or_else(|| InputError::new("no `=` in --set"))?;
        match key {
            "duration" => _ = self.0.remove("requests"),
            "requests" => _ = self.0.remove("duration"),
            _ => {}
        }
        let mut path: Vec<String> = key.split('.').map(str::to_owned).collect();
        if let [list, name, ..] = &mut path[..] {
            let mut entries = resolved[&*list].as_array().into_iter().flatten();
            if let Some(index) = entries.position(|entry| entry["name"] == **name) {
                *name = index.to_string();
            }
        }
        self.set(&path, value.parse().unwrap_or_else(|_| value.into()))
    }
}
