//! Makes places, and moves rows into them. Every kind of beat is built from these steps.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexMap;

use super::Director;
use super::faces::ValueColumns;
use crate::timeline::{
    Arrival, Card, CardOrigin, CardState, Lane, Moment, Period, Place, PlaceId, RowGroup, Station,
    Tally,
};
use crate::trace::{Amount, Kind, Lineage, NodeId, Operator, RowId};

/// When each traced row travels.
pub(super) type Departures = HashMap<RowId, Period>;

/// How a crowd of rows sets out: each trip's length, the wait between waves, and the most of that.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    pub trip: f32,
    pub wait: f32,
    pub all_waits: f32,
}

/// `base`, and the operators above it that keep its rows where they are.
fn chain<'a>(root: &'a Operator, base: &Operator) -> Vec<&'a Operator> {
    if std::ptr::eq(root, base) {
        return vec![root];
    }
    let below = root.inputs.iter().map(|input| chain(input, base)).find(|found| !found.is_empty());
    let mut found = below.unwrap_or_default();
    let keeps_place = matches!(root.kind, Kind::Filter(_) | Kind::Limit | Kind::Pass);
    if keeps_place && found.last().is_some_and(|top| std::ptr::eq(*top, &raw const root.inputs[0]))
    {
        found.push(root);
    }
    found
}

impl Director<'_> {
    pub(super) fn place(&mut self, id: PlaceId) -> &mut Place {
        &mut self.places[id.0]
    }

    /// An empty place for the rows of `operator`, which opens in the next beat.
    pub(super) fn add_place(
        &mut self,
        operator: &Operator,
        station: Station,
        title: &'static str,
        sources: Vec<PlaceId>,
    ) -> PlaceId {
        self.places.push(Place {
            station,
            title,
            subject: operator.subject.clone(),
            key: operator.key.clone(),
            stage: self.current_stage().number,
            plan: if station == Station::Input { 0 } else { self.plan },
            opens: self.beats.len(),
            sources,
            row_groups: BTreeMap::new(),
            transfers: Vec::new(),
            hot_key: None,
            partitions: None,
            built: None,
        });
        PlaceId(self.places.len() - 1)
    }

    pub(super) fn add_card(&mut self, place: PlaceId, lane: Lane, card: Card) {
        let row_group = self.places[place.0].row_groups.entry(lane).or_default();
        self.cards.insert((place, card.row), (lane, row_group.cards.len()));
        row_group.cards.push(card);
    }

    pub(super) fn card(&mut self, place: PlaceId, row: RowId) -> Option<&mut Card> {
        let (lane, index) = *self.cards.get(&(place, row))?;
        self.places[place.0].row_groups.get_mut(&lane)?.cards.get_mut(index)
    }

    /// A card for each traced row of `operator`.
    pub(super) fn cards_of(operator: &Operator) -> Vec<Card> {
        let columns = ValueColumns::of(operator);
        let cards = operator.rows().map(|(output, row)| Card {
            row: row.id,
            face: columns.face(row),
            halves: None,
            amount: row.amount(),
            executor: output.executor,
            task: output.task,
            share: output.share,
            arrival: Arrival::default(),
            departure: None,
        });
        cards.collect()
    }

    /// Makes the place where `operator` leaves its rows. They arrive when it is filled.
    ///
    /// A card shows its row as the next operator that moves it will see it.
    pub(super) fn open(
        &mut self,
        operator: &Operator,
        station: Station,
        title: &'static str,
        sources: Vec<PlaceId>,
    ) -> PlaceId {
        let chain = chain(&self.current_stage().root, operator);
        let mut cards = IndexMap::<RowId, Card>::new();
        for card in chain.iter().flat_map(|link| Self::cards_of(link)) {
            let face = card.face.clone();
            cards.entry(card.row).or_insert(card).face = face;
        }
        // Rows stay in the partition that their task fetched.
        let fetches = operator.walk().filter(|below| matches!(below.kind, Kind::Fetch { .. }));
        let outputs = fetches.flat_map(|fetch| &fetch.outputs);
        let shares: HashMap<_, _> = outputs.map(|output| (output.task, output.share)).collect();

        let id = self.add_place(chain.last().unwrap_or(&operator), station, title, sources);
        for card in cards.into_values() {
            let share = shares.get(&card.task).copied().flatten();
            self.add_card(id, self.lanes.of_executor(card.executor), Card { share, ..card });
        }
        let amounts = operator.outputs.iter().map(|output| (output.executor, output.amount));
        self.set_amounts(id, amounts);
        self.place_of.insert((self.stage, operator.node), id);
        id
    }

    /// Says how much each lane will hold, given amounts by executor.
    pub(super) fn set_amounts(
        &mut self,
        id: PlaceId,
        amounts: impl Iterator<Item = (usize, Amount)>,
    ) {
        let mut lanes = BTreeMap::<Lane, (Amount, HashSet<usize>)>::new();
        for (executor, amount) in amounts {
            let (total, executors) = lanes.entry(self.lanes.of_executor(executor)).or_default();
            *total += amount;
            executors.insert(executor);
        }
        for (lane, (total, executors)) in lanes {
            let row_group = self.place(id).row_groups.entry(lane).or_default();
            row_group.filled = Tally::of(Period::default(), total);
            row_group.executors = executors.len();
        }
    }

    /// Times a place's rows: each card by `departures`, and the rest over the whole of `crowd`.
    pub(super) fn fill(&mut self, id: PlaceId, crowd: Period, departures: &Departures) {
        let has_every_card = self.has_every_card;
        for row_group in self.place(id).row_groups.values_mut() {
            for card in &mut row_group.cards {
                card.arrival.period = departures.get(&card.row).copied().unwrap_or(crowd);
            }
            row_group.filled = if has_every_card {
                landings(&row_group.cards)
            } else {
                Tally::of(crowd, row_group.filled.total())
            };
        }
    }

    /// As `fill`, for rows that come out of the place's sources.
    pub(super) fn move_into(&mut self, id: PlaceId, crowd: Period, departures: &Departures) {
        self.fill(id, crowd, departures);
        let place = &self.places[id.0];
        let sources = place.sources.clone();
        let to_driver = place.station == Station::Driver;
        let cards = place.cards().map(|(_, card)| (card.row, card.executor, card.arrival.period));
        for (row, executor, period) in cards.collect::<Vec<_>>() {
            let mut origin = None;
            for (source, parent) in self.parents(row, &sources) {
                let lane = self.cards[&(source, parent)].0;
                let left = self.leave(source, parent, period.first_moment(), CardState::MovedOn);
                let crosses = to_driver || left.is_some_and(|from| from != executor);
                origin = origin.or(Some(CardOrigin { place: source, lane, row: parent, crosses }));
            }
            if let Some(card) = self.card(id, row) {
                card.arrival.origin = origin;
            }
        }
        for source in sources {
            self.take_from(source, crowd);
        }
    }

    /// The cards in `sources` that a row is, or is made from.
    fn parents(&self, row: RowId, sources: &[PlaceId]) -> Vec<(PlaceId, RowId)> {
        let find = |row: &RowId| {
            let source = sources.iter().find(|source| self.cards.contains_key(&(**source, *row)));
            Some((*source?, *row))
        };
        match (find(&row), self.trace.lineage_of(row)) {
            (Some(itself), _) => vec![itself],
            (None, Lineage::Copied(original)) => Vec::from_iter(find(original)),
            (None, Lineage::Grouped(members)) => members.iter().filter_map(find).collect(),
            (None, Lineage::Read | Lineage::Sampled | Lineage::Joined(_)) => Vec::new(),
        }
    }

    /// Ends a card's stay, unless it has ended already. Gives the executor that it was on.
    pub(super) fn leave(
        &mut self,
        place: PlaceId,
        row: RowId,
        moment: Moment,
        state: CardState,
    ) -> Option<usize> {
        let card = self.card(place, row)?;
        if card.departure.is_none_or(|(earlier, _)| moment < earlier) {
            card.departure = Some((moment, state));
        }
        Some(card.executor)
    }

    pub(super) fn take_from(&mut self, source: PlaceId, period: Period) {
        for row_group in self.place(source).row_groups.values_mut() {
            row_group.taken.get_or_insert(period);
        }
    }

    /// Times waves of rows in the next beat. Gives the whole of that beat too.
    pub(super) fn in_waves(&self, waves: &[Vec<RowId>], pace: Pace) -> (Period, Departures) {
        let waits = waves.len().saturating_sub(1) as f32;
        let wait = pace.wait.min(pace.all_waits / waits.max(1.0));
        let mut departures = Departures::new();
        let mut end =
            if self.has_every_card { pace.trip } else { pace.trip + pace.all_waits / 2.0 };
        for (number, wave) in waves.iter().enumerate() {
            let period = self.period(number as f32 * wait, pace.trip);
            departures.extend(wave.iter().map(|row| (*row, period)));
            end = end.max(period.end);
        }
        (self.period(0.0, end), departures)
    }

    /// The first row of every lane, then the second of every lane, and so on.
    pub(super) fn lane_by_lane(&self, id: PlaceId) -> Vec<Vec<RowId>> {
        let row_groups = || self.places[id.0].row_groups.values();
        let longest = row_groups().map(|row_group| row_group.cards.len()).max().unwrap_or(0);
        let nth = |index: usize| {
            row_groups().filter_map(move |row_group| Some(row_group.cards.get(index)?.row))
        };
        (0..longest).map(|index| nth(index).collect()).collect()
    }

    /// Everything that arrives in a place, over time.
    pub(super) fn arrivals(&self, id: PlaceId) -> Tally {
        let mut all = Tally::default();
        for RowGroup { filled, .. } in self.places[id.0].row_groups.values() {
            all.add_all(filled);
        }
        all
    }

    /// Lets an operator's count rise as a place fills.
    pub(super) fn count_place(&mut self, node: NodeId, id: PlaceId) {
        self.count(node, self.places[id.0].opens, self.arrivals(id));
    }
}

/// A tally that rises as each card lands.
pub(super) fn landings<'a>(cards: impl IntoIterator<Item = &'a Card>) -> Tally {
    let mut tally = Tally::default();
    for card in cards {
        tally.add(card.arrival.period.landing(), card.amount);
    }
    tally
}
