//! The two lines under the lanes: what the marks mean, and the counters.

use super::columns::ShownColumns;
use super::samples::quiet;
use super::stretches::texture;
use super::{Layout, inside};
use crate::timeline::{CardState, Counter, Place, Section, Station};
use crate::tui::stage::cards::in_shape;
use crate::tui::stage::picture::{Hue, Ink, Role, Text, as_many_as_fit, first_fitting, text};
use crate::tui::stage::wires::PathShape;

impl Layout<'_> {
    pub(super) fn add_footer(&mut self, plan: &ShownColumns) {
        if let Some(line) = self.bands.legend.map(inside) {
            let legend = as_many_as_fit(self.legend(plan), 2, line.width);
            self.picture.label(line, legend);
        }
        if let Some(line) = self.bands.counters.map(inside) {
            let counters = self.frame.counters();
            let entries = |name: fn(&Counter) -> &str| {
                let entry = move |counter: &Counter| {
                    let name = Some(name(counter))
                        .filter(|name| !name.is_empty())
                        .unwrap_or(&counter.name);
                    if name.is_empty() {
                        return text(&counter.value, Ink::Soft);
                    }
                    [text(format!("{name}: "), Ink::Soft), text(&counter.value, Ink::Strong)]
                        .concat()
                };
                counters.iter().map(entry)
            };
            let in_full = as_many_as_fit(entries(|counter| &counter.name), 3, u16::MAX);
            let in_short = as_many_as_fit(entries(|counter| counter.short_name), 2, line.width);
            self.picture.label(line, first_fitting([in_full, in_short], line.width));
        }
    }

    /// The tables first, and then only the marks that this frame has.
    fn legend(&self, plan: &ShownColumns) -> Vec<Text> {
        let timeline = self.frame.timeline;
        let shown = plan.parts.iter().filter(|part| part.is_open).filter_map(|part| part.column);
        let sections = shown
            .filter(|column| column.station != Station::Output)
            .flat_map(|column| &column.sections);
        let mut tables: Vec<(&Section, &Place)> =
            sections.map(|section| (section, timeline.place(section.place))).collect();
        tables.retain(|(_, place)| place.opens <= self.frame.index());
        let hot_key =
            tables.iter().find_map(|(_, place)| place.hot_key.as_ref()).filter(|_| plan.has_bars());
        tables.sort_by_key(|(section, _)| section.input);
        tables.dedup_by_key(|(section, _)| section.input);

        let mut entries: Vec<Text> = Vec::new();
        for (section, place) in &tables {
            entries.push(if plan.has_bars() {
                [
                    text(texture(section.input, Hue::Neutral), Ink::Plain(Hue::Neutral)),
                    text(format!(" {}", place.subject), Ink::Text),
                ]
                .concat()
            } else {
                in_shape(&place.subject, section.input)
            });
        }
        entries.extend(hot_key.map(|key| {
            meaning(text(texture(0, Hue::Hot), Ink::Plain(Hue::Hot)), &format!("hot key {key}"))
        }));
        if timeline.lanes.is_folded() && plan.has_bars() {
            entries.push(text("size ×n: on each of n executors", Ink::Soft));
        }
        entries.extend(self.mark_meanings());
        if self.picture.items.iter().any(|item| matches!(item.role, Role::Card { .. })) {
            let mut keys: Vec<_> = tables.iter().map(|(_, place)| place.key.as_str()).collect();
            keys.dedup();
            let lead = if plan.has_bars() {
                quiet(in_shape("sample rows", 0))
            } else {
                text("key:", Ink::Soft)
            };
            let keys = keys.join(" / ");
            entries.push(meaning(lead, &if plan.has_bars() { format!("by {keys}") } else { keys }));
        }
        if self.picture.wires.iter().any(|wire| wire.course != PathShape::Local) {
            entries.push(meaning(text("⠒⠒", Ink::Text), "went to another machine"));
        }
        entries
    }

    /// What the colours and the states of the cards in this frame mean.
    fn mark_meanings(&self) -> Vec<Text> {
        let items = &self.picture.items;
        let inks = || items.iter().flat_map(|item| &item.text).map(|(_, ink)| ink);
        let mut entries = Vec::new();
        if inks().any(|ink| matches!(ink, Ink::Plain(Hue::Lane(_)))) {
            let swatch = |lane| ("▇".to_owned(), Ink::Plain(Hue::Lane(lane)));
            let swatches = (0..self.frame.timeline.lanes.names.len()).map(swatch).collect();
            entries.push(meaning(swatches, "by destination"));
        }
        if items
            .iter()
            .any(|item| matches!(item.role, Role::Card { state: CardState::Dropped, .. }))
        {
            entries.push(meaning(text("✗", Ink::Bad), "dropped"));
        }
        if inks().any(|ink| matches!(ink, Ink::Trace(_) | Ink::Ghost(_))) {
            entries.push(meaning(text("faint", Ink::Faint), "= moved on →"));
        }
        entries
    }
}

/// An entry of the legend.
fn meaning(mark: Text, words: &str) -> Text {
    [mark, text(format!(" {words}"), Ink::Soft)].concat()
}
