//! Puts places side by side. Each join gets a board, with everything that leads up to it.
//!
//! Rows pass through stations in a fixed order, so a board has at most one column for each:
//!
//! ```text
//! input   shuffle files   fetched   copies   sorted   held   output
//! ```
//!
//! Going back from a join, a place that breaks that order, such as an earlier join's output,
//! stands in the input column and gets a board of its own.

use std::collections::BTreeMap;

use super::{Place, PlaceId, Station};

/// The places that are drawn together.
#[derive(Clone, Debug, Default)]
pub struct Board {
    /// From left to right.
    pub columns: Vec<BoardColumn>,
    /// What the driver's lane holds.
    pub driver: Vec<Section>,
}

/// The places at one station.
#[derive(Clone, Debug)]
pub struct BoardColumn {
    pub station: Station,
    pub sections: Vec<Section>,
}

/// One place on a board.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Section {
    pub place: PlaceId,
    /// Which input of the board's join it belongs to. That gives its cards their shape.
    pub input: usize,
}

impl Board {
    /// Tables side by side, before anything has moved.
    pub(super) fn of_tables(tables: &[PlaceId]) -> Self {
        let section = |(input, &place)| Section { place, input };
        let sections = tables.iter().enumerate().map(section).collect();
        Self {
            columns: vec![BoardColumn { station: Station::Input, sections }],
            driver: Vec::new(),
        }
    }

    fn leading_to(last: PlaceId, places: &[Place]) -> Self {
        let mut stations = BTreeMap::from([(Station::Input, Vec::<Section>::new())]);
        let mut waiting = vec![(Section { place: last, input: 0 }, None)];
        while let Some((section, next_station)) = waiting.pop() {
            let place = &places[section.place.0];
            let is_in_order = next_station.is_none_or(|next| place.station < next);
            let keeps_station = is_in_order || place.station == Station::Driver;
            let station = if keeps_station { place.station } else { Station::Input };
            let sections = stations.entry(station).or_default();
            if sections.iter().any(|other| other.place == section.place) {
                continue;
            }
            sections.push(section);
            if is_in_order {
                for (index, &source) in place.sources.iter().enumerate().rev() {
                    let input = if place.sources.len() > 1 { index } else { section.input };
                    waiting.push((Section { place: source, input }, Some(station)));
                }
            }
        }
        let driver = stations.remove(&Station::Driver).unwrap_or_default();
        let columns =
            stations.into_iter().map(|(station, sections)| BoardColumn { station, sections });
        Self { columns: columns.collect(), driver }
    }

    pub fn sections(&self) -> impl Iterator<Item = &Section> {
        self.columns.iter().flat_map(|column| &column.sections).chain(&self.driver)
    }

    pub fn has(&self, place: PlaceId) -> bool {
        self.sections().any(|section| section.place == place)
    }

    /// Whether rows can be seen to arrive in a place here.
    fn shows_filling(&self, id: PlaceId, places: &[Place]) -> bool {
        let is_input = self.columns[0].sections.iter().any(|section| section.place == id);
        let place = &places[id.0];
        let is_table = place.station == Station::Input;
        self.has(id) && is_input == is_table && place.sources.iter().all(|source| self.has(*source))
    }
}

/// The boards of a run, and for each place the one on which it fills.
pub(super) fn arrange(places: &[Place]) -> (Vec<Board>, Vec<usize>) {
    let mut boards: Vec<Board> = Vec::new();
    let mut board_of = vec![None; places.len()];
    for last in (0..places.len()).rev() {
        if board_of[last].is_none() {
            let board = Board::leading_to(PlaceId(last), places);
            for section in
                board.sections().filter(|section| board.shows_filling(section.place, places))
            {
                board_of[section.place.0] = Some(boards.len());
            }
            board_of[last] = Some(boards.len());
            boards.push(board);
        }
    }
    (boards, board_of.into_iter().flatten().collect())
}
