//! Works out all that each step shows and asks.

use std::ops::Range;
use std::sync::Arc;

use crate::course::format::lesson::{Lesson, Step, StepView};
use crate::course::marking::{AnswerKey, Coding, Driving, PreparedQuestion};
use crate::course::running::reading::Reading;
use crate::course::{Prose, QuestionKind, Scene, Variant};
use crate::error::{Error, Result};
use crate::limits::Budget;

/// One step of one lesson.
#[derive(Clone, Debug)]
pub struct LessonStep {
    pub lesson: Arc<Lesson>,
    pub index: usize,
}

/// A step that is ready to show: its run, its words and its question.
pub struct StepScene {
    pub place: LessonStep,
    /// Its language is not the wanted one if the step is given only in others.
    pub variant: Variant,
    pub scene: Arc<Scene>,
    /// The run that plays once a question is answered, if that is not `scene`.
    pub fix: Option<Arc<Scene>>,
    pub view: StepView,
    pub prose: Prose,
    pub notes: Prose,
    /// What a room reads, if the author wrote that.
    pub caption: Prose,
    /// Whether the plan and the code stand beside the picture.
    pub has_panes: bool,
    /// The step starts on the still that ends the beat before these, and plays them one key at a
    /// time.
    pub beats: Range<usize>,
    pub spot: Vec<String>,
    pub question: Option<PreparedQuestion>,
}

impl LessonStep {
    /// The steps that a student goes through.
    pub fn all(lesson: &Arc<Lesson>) -> Vec<Self> {
        (0..lesson.length).map(|index| Self { lesson: lesson.clone(), index }).collect()
    }

    pub fn with_extra_practice(lesson: &Arc<Lesson>) -> Vec<Self> {
        (0..lesson.steps.len()).map(|index| Self { lesson: lesson.clone(), index }).collect()
    }

    pub fn is_extra_practice(&self) -> bool {
        self.index >= self.lesson.length
    }

    pub fn is_last(&self) -> bool {
        self.index + 1 == self.lesson.length
    }

    pub fn exercises(lesson: &Arc<Lesson>) -> Vec<Self> {
        lesson.exercises().map(|(index, _)| Self { lesson: lesson.clone(), index }).collect()
    }

    pub fn cover(lesson: &Arc<Lesson>) -> Self {
        Self { lesson: lesson.clone(), index: lesson.cover }
    }

    pub fn step(&self) -> &Step {
        &self.lesson.steps[self.index]
    }

    pub fn question_id(&self) -> &str {
        self.step().question.as_ref().map_or("", |question| &question.id)
    }

    pub fn prepare(&self, variant: Variant, budget: &Budget) -> Result<StepScene> {
        StepScene::new(self, variant, None, budget)
            .map_err(|error| self.lesson.fault(self.index, &error))
    }

    /// The exercise on the first data from `variant` on that gives it another answer than `seen`,
    /// if any soon does.
    pub fn prepare_afresh(
        &self,
        variant: Variant,
        seen: &str,
        budget: &Budget,
    ) -> Result<StepScene> {
        const TRIES: u64 = 12;
        let varies =
            self.step().question.as_ref().is_some_and(|question| question.solution_varies());
        let is_new = |step: &StepScene| {
            !varies || step.question.as_ref().is_none_or(|question| question.answer() != seen)
        };
        // A rare deal may not suit the exercise at all.
        let seeds = (0..TRIES).map(|skipped| variant.seed.wrapping_add(skipped));
        let mut steps =
            seeds.filter_map(|seed| self.prepare(Variant { seed, ..variant }, budget).ok());
        steps.find(is_new).map_or_else(|| self.prepare(variant, budget), Ok)
    }
}

/// Several steps. Neighbours that show one run share it.
pub fn prepare(places: &[LessonStep], variant: Variant, budget: &Budget) -> Result<Vec<StepScene>> {
    let mut steps: Vec<StepScene> = Vec::new();
    for place in places {
        let step = StepScene::new(place, variant, steps.last(), budget);
        let step = step.map_err(|error| place.lesson.fault(place.index, &error))?;
        // Drawing must not wait for the engine.
        for scene in [&step.scene].into_iter().chain(&step.fix).chain(step.old_job()) {
            scene.timeline();
        }
        steps.push(step);
    }
    Ok(steps)
}

impl StepScene {
    fn new(
        place: &LessonStep,
        wanted: Variant,
        before: Option<&Self>,
        budget: &Budget,
    ) -> Result<Self> {
        let lesson = &place.lesson;
        let step = place.step();
        let variant =
            Variant { language: lesson.language_at(place.index, wanted.language), ..wanted };
        let run = lesson.run_of(place.index, variant.language);
        let stage = step.stage(variant.language);
        let code_question = step.question.as_ref().filter(|question| question.kind.takes_code());
        let coding = code_question
            .map(|question| Coding::new(place, question, variant, budget))
            .transpose()?;
        let shares_run = |before: &&Self| {
            Arc::ptr_eq(&before.place.lesson, lesson)
                && run.contains(&before.place.index)
                && !before.is_run_by_student()
        };
        let scene = match (&coding, before.filter(shares_run)) {
            (Some(coding), _) => coding.solved.clone(),
            (None, Some(before)) => before.scene.clone(),
            (None, None) => Arc::new(Scene::of_steps(lesson, run.clone(), variant, budget)?),
        };
        let reading = Reading { scene: &scene, place, variant };
        let view = view_of(stage.view, &scene)?;
        let paragraphs = step.prose.iter().filter(|paragraph| paragraph.holds_in(variant.language));
        let paragraphs: Vec<_> = paragraphs.map(|paragraph| paragraph.1.as_str()).collect();
        let question = step
            .question
            .as_ref()
            .map(|question| PreparedQuestion::new(question, &reading, coding, budget));
        let fix = step
            .solution
            .iter()
            .find(|block| block.language == variant.language && !step.asks_for_code());
        let fix =
            fix.map(|block| Scene::of_steps_and(lesson, run.clone(), Some(block), variant, budget));
        let mut prepared = Self {
            fix: fix.transpose()?.map(Arc::new),
            place: place.clone(),
            variant,
            view,
            prose: reading.prose(&paragraphs.join("\n\n"))?,
            notes: reading.prose(&step.notes)?,
            caption: reading.prose(&step.caption)?,
            has_panes: stage.panes.unwrap_or(true),
            beats: 1..1,
            spot: stage.spot,
            question: question.transpose()?,
            scene: scene.clone(),
        };
        let answer_key = prepared.question.as_ref().map(|question| &question.key);
        if !matches!(answer_key, Some(AnswerKey::Tune(_) | AnswerKey::Code(_))) {
            prepared.beats = beats(lesson, run.start..=place.index, variant, &scene)?;
        }
        prepared.fit_to_question();
        Ok(prepared)
    }

    /// Some kinds of question decide what the step shows.
    fn fit_to_question(&mut self) {
        match self.question.as_ref().map(|question| &question.key) {
            Some(AnswerKey::Tune(tuning)) => self.scene = tuning.solved.clone(),
            Some(AnswerKey::Route(routing)) => {
                self.spot = routing.keys.iter().map(|(key, _)| key.clone()).collect();
            }
            Some(AnswerKey::Drive(driving)) => {
                let beat = self.scene.timeline().joins[driving.join].beat;
                self.view = StepView::CloseUp;
                self.beats = beat.max(1)..beat + 1;
            }
            _ => {}
        }
    }

    /// Whether the answer is a run of the student's own. `scene` is then the run of the worked
    /// solution.
    pub fn is_run_by_student(&self) -> bool {
        self.question
            .as_ref()
            .is_some_and(|question| matches!(question.key, AnswerKey::Code(_) | AnswerKey::Tune(_)))
    }

    /// Whether its beats follow one another without a key. The story is paced by the learner, and a
    /// replay is not.
    pub fn plays_through(&self) -> bool {
        self.question.as_ref().is_some_and(|question| question.is_exercise)
            || self.is_run_by_student()
            || self.fix.is_some()
    }

    pub fn is_code_exercise(&self) -> bool {
        self.question.as_ref().is_some_and(|question| question.kind.takes_code())
    }

    /// The beats to play of a run. One that answers an exercise has no script of beats, so all of
    /// it is played.
    pub fn beats_of(&self, scene: &Scene) -> Range<usize> {
        let is_fix = self.fix.as_deref().is_some_and(|fix| std::ptr::eq(fix, scene));
        if self.is_run_by_student() || is_fix {
            1..scene.timeline().beats.len()
        } else {
            self.beats.clone()
        }
    }

    /// The moves to make, in a drive question.
    pub fn driving(&self) -> Option<&Driving> {
        match &self.question.as_ref()?.key {
            AnswerKey::Drive(driving) => Some(driving),
            _ => None,
        }
    }

    /// The job to repair, in a challenge.
    pub fn old_job(&self) -> Option<&Arc<Scene>> {
        match &self.question.as_ref()?.key {
            AnswerKey::Code(coding) => coding.old_job.as_ref(),
            _ => None,
        }
    }

    pub fn has_new_code(&self) -> bool {
        !self.place.step().code.is_empty()
    }

    /// Its text, and its question.
    pub fn words(&self) -> String {
        let asked = self.question.iter().map(|question| question.ask.clone());
        asked.fold(self.prose.clone(), Prose::then).to_string()
    }

    pub fn title(&self) -> &str {
        &self.place.step().title
    }
}

/// The view that the author asked for, if the run has it. A printed plan has only a map and a text.
fn view_of(wanted: StepView, scene: &Scene) -> Result<StepView> {
    match wanted {
        StepView::Compare | StepView::Scale if scene.comparison().is_none() => Err(Error::file(
            "only one strategy can run this step's join, so there is nothing to compare",
        )),
        StepView::CloseUp if scene.timeline().join_near(0).is_none() => {
            Err(Error::file("this step's query joins no rows, so it has no close-up"))
        }
        StepView::Explain => Ok(wanted),
        _ if matches!(scene.trace.source, crate::trace::TraceSource::PrintedPlan) => {
            Ok(StepView::Map)
        }
        _ => Ok(wanted),
    }
}

/// The beats of the last of `steps`. Each step carries on from where the one before it left off.
fn beats(
    lesson: &Lesson,
    steps: std::ops::RangeInclusive<usize>,
    variant: Variant,
    scene: &Scene,
) -> Result<Range<usize>> {
    lesson.steps[steps].iter().filter(|step| !step.asks_for_code()).try_fold(
        1..1,
        |before, step| {
            let stage = step.stage(variant.language);
            let after = |name: &String, from| {
                let found = scene.beat(name, from).map(|beat| beat + 1);
                found.map_err(|error| {
                    error.at(lesson.source.find(step.span, &format!("\"{name}\"")))
                })
            };
            let end = scene.timeline().beats.len();
            let question = step
                .question
                .as_ref()
                .filter(|_| matches!(stage.view, StepView::Lanes | StepView::CloseUp));
            // A question must not open on the picture that answers it.
            let rewinds = question
                .is_some_and(|question| question.kind == QuestionKind::Route || before.end == end);
            let start = stage
                .from
                .as_ref()
                .map_or(Ok(if rewinds { 1 } else { before.end }), |name| after(name, 0))?;
            let is_replayed = question
                .is_some_and(|question| question.is_exercise && question.kind.depends_on_the_run());
            Ok(start
                ..stage
                    .play
                    .as_ref()
                    .map_or(Ok(if is_replayed { end } else { start }), |name| after(name, start))?)
        },
    )
}
