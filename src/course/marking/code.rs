//! Writing code, in any language. It is marked on its rows, for data shown and unseen, and then on
//! its plan.

use std::sync::{Arc, OnceLock};

use super::answer::CodeAnswer;
use super::rows::Difference;
use super::unseen::{DEALS, Deal, Tables};
use super::{Gauge, Given, Reading, Trial, Verdict, challenge, needs};
use crate::course::format::lesson::CodeBlock;
use crate::course::{LessonStep, Prose, Question, QuestionKind, Scene, Variant};
use crate::data::text;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Budget;
use crate::script::{Collected, Language};

/// A plan with `rand` in it meets the needs if it does so with any of this many seeds.
const RANDOM_SEEDS: i64 = 200;

/// One deal's tables, and the solution's rows for them.
#[derive(Debug)]
pub(in crate::course) struct Case {
    pub(super) tables: Tables,
    pub(super) wanted: Collected,
}

/// They are the same for every student, so a step keeps them.
pub(in crate::course) type UnseenCases = OnceLock<Result<Vec<Case>>>;

/// A code exercise on one student's data.
#[derive(Clone)]
pub struct Coding {
    pub(super) place: LessonStep,
    pub(super) question: Question,
    seed: u64,
    /// The run of the worked solution. A course that has none shows its first table in its place.
    pub(in crate::course) solved: Arc<Scene>,
    /// In a challenge, the run of the starter.
    pub old_job: Option<Arc<Scene>>,
}

/// What is wrong with an answer that runs.
struct Fault {
    reply: Prose,
    difference: Option<Difference>,
}

fn answer_in(blocks: &[CodeBlock], language: Language) -> Option<CodeAnswer> {
    let CodeBlock { language, code, offset } = CodeBlock::nearest(blocks, language)?.clone();
    Some(CodeAnswer { code, language, offset, ..CodeAnswer::default() })
}

pub(super) fn solution(place: &LessonStep, language: Language) -> Option<CodeAnswer> {
    answer_in(&place.step().solution, language)
}

fn old_job(
    place: &LessonStep,
    question: &Question,
    variant: Variant,
    budget: &Budget,
) -> Result<Option<Arc<Scene>>> {
    if question.kind != QuestionKind::Challenge {
        return Ok(None);
    }
    let starter = answer_in(&place.step().starter, variant.language)
        .ok_or_else(|| question.lacks("the job to repair, in a block such as ```python starter"))?;
    let scene = starter.run(place, place.lesson.tables(variant)?, budget)?;
    if !scene.trace.is_scaled() {
        return Err(question.lacks("`sizes` in its `stage` block"));
    }
    Ok(Some(Arc::new(scene)))
}

fn solve(
    solution: &CodeAnswer,
    place: &LessonStep,
    tables: Tables,
    budget: &Budget,
) -> Result<Scene> {
    let scene = solution.run(place, tables, budget)?;
    scene.trace.failure.clone().map_or(Ok(scene), |failure| Err(failure.without_place()))
}

fn usual_start(language: Language) -> &'static str {
    match language {
        Language::Python => "result = ",
        Language::Scala => "val result = ",
        Language::Sql => "SELECT ",
    }
}

impl Coding {
    pub(in crate::course) fn new(
        place: &LessonStep,
        question: &Question,
        variant: Variant,
        budget: &Budget,
    ) -> Result<Self> {
        let tables = place.lesson.tables(variant)?;
        let Some(solution) = solution(place, variant.language) else {
            return Self::unsolved(place, question, variant, tables, budget);
        };
        let solved = Arc::new(solve(&solution, place, tables, budget)?);
        let needs = needs::filled(&question.needs, &Reading { scene: &solved, place, variant })?;
        Ok(Self {
            place: place.clone(),
            question: Question { needs, ..question.clone() },
            seed: variant.seed,
            solved,
            old_job: old_job(place, question, variant, budget)?,
        })
    }

    /// An exercise in a course that was handed out without its solutions.
    fn unsolved(
        place: &LessonStep,
        question: &Question,
        variant: Variant,
        tables: Tables,
        budget: &Budget,
    ) -> Result<Self> {
        let needs_figures =
            question.hints.iter().chain([&question.ask]).any(|text| text.contains("{{"));
        let Some((first, _)) = tables.first().filter(|_| !needs_figures) else {
            return Err(question.lacks("a block such as ```python solution"));
        };
        let from = if variant.language == Language::Sql { "* FROM " } else { "" };
        let code = format!("{}{from}{first}", usual_start(variant.language));
        let solved =
            Arc::new(CodeAnswer::typed(&code, variant.language).run(place, tables, budget)?);
        let mut question = question.clone();
        question.needs.retain(|need| {
            !need.at_most.iter().chain(&need.is).any(|limit| limit.0.contains("{{"))
        });
        let old_job = old_job(place, &question, variant, budget)?;
        Ok(Self { place: place.clone(), question, seed: variant.seed, solved, old_job })
    }

    pub fn has_solution(&self) -> bool {
        !self.place.step().solution.is_empty()
    }

    pub(super) fn starter(&self, language: Language) -> String {
        let written = self.place.step().starter.iter().find(|block| block.language == language);
        written.map_or(usual_start(language), |block| block.code.trim_end()).to_owned()
    }

    pub(super) fn run(&self, given: &Given, budget: &Budget) -> Trial {
        let answer = CodeAnswer {
            ignores_caching: !self.solved.has_cached,
            ..CodeAnswer::typed(&given.typed, given.language)
        };
        let scene = self.run_on_shown(&answer, budget).map(Arc::new);
        let gauges = scene.as_ref().map_or_default(|scene| self.gauges(scene));
        let mut verdict = Verdict { given: given.typed.clone(), ..Verdict::default() };
        let fault = match &scene {
            Ok(_) if !self.has_solution() => {
                verdict.needs_a_person = true;
                let words = "It runs. This copy of the course has no solution, so your instructor will mark it.";
                Ok(Some(Fault { reply: Prose::plain(words), difference: None }))
            }
            Ok(scene) => self.fault(scene, &answer, budget),
            Err(error) => Err(error.clone()),
        };
        match fault {
            Ok(None) => verdict.right = true,
            Ok(Some(fault)) => {
                verdict.reply = fault.reply;
                verdict.difference = fault.difference;
            }
            Err(error) => {
                let line = error
                    .span
                    .map(|span| format!(" on line {}", text::line_at(&given.typed, span.start)));
                verdict.needs_a_person = error.kind == ErrorKind::Unsupported;
                let lead = if verdict.needs_a_person {
                    "It may be right, but joinlab cannot run it. It stops"
                } else {
                    "It stops"
                };
                verdict.reply = Prose::plain(&format!(
                    "{lead}{}: {}",
                    line.unwrap_or_default(),
                    error.with_help()
                ));
            }
        }
        let mut trial = Trial { scene, gauges, verdict, race: None };
        if let Some(old_job) = &self.old_job {
            challenge::award(&mut trial, old_job, &self.solved);
        }
        trial
    }

    pub(super) fn run_on_shown(&self, answer: &CodeAnswer, budget: &Budget) -> Result<Scene> {
        let tables = self.place.lesson.tables(Variant { seed: self.seed, ..Variant::default() })?;
        answer.run(&self.place, tables, budget)
    }

    fn gauges(&self, scene: &Scene) -> Vec<Gauge> {
        needs::gauges(&self.question.needs, scene).unwrap_or_default()
    }

    /// Missing if the solution cannot run on a changed deal, as when it reads dates out of texts.
    pub(super) fn case(&self, deal: Deal) -> Result<Option<Case>> {
        let Some(solution) = solution(&self.place, Language::default()) else { return Ok(None) };
        let tables = deal.tables(&self.place, &self.question)?;
        // Cases are kept for good, so they must not come from a run that could be cancelled.
        match solve(&solution, &self.place, tables.clone(), &Budget::default()) {
            Ok(solved) => Ok(Some(Case { tables, wanted: solved.result.unwrap_or_default() })),
            Err(error) if deal.is_plain() => Err(error.without_place()),
            Err(_) => Ok(None),
        }
    }

    pub(super) fn unseen_cases(&self) -> Result<&[Case]> {
        let all = || DEALS.into_iter().filter_map(|deal| self.case(deal).transpose()).collect();
        self.place.step().unseen_cases.get_or_init(all).as_deref().map_err(Error::clone)
    }

    fn rows_fault(&self, scene: &Scene, wanted: &Collected) -> Option<Fault> {
        let Some(rows) = &scene.result else {
            return needs::shortfall(&[], scene).map(|reply| Fault { reply, difference: None });
        };
        let difference = Difference::between(rows, wanted, self.question.ordered)?;
        Some(Fault { reply: Prose::plain(&difference.sentence()), difference: Some(difference) })
    }

    fn fault(&self, shown: &Scene, answer: &CodeAnswer, budget: &Budget) -> Result<Option<Fault>> {
        if let Some(fault) =
            self.solved.result.as_ref().and_then(|wanted| self.rows_fault(shown, wanted))
        {
            return Ok(Some(fault));
        }
        for case in self.unseen_cases()? {
            let scene = answer.run(&self.place, case.tables.clone(), budget)?;
            if let Some(mut fault) = self.rows_fault(&scene, &case.wanted) {
                if let Some(difference) = &mut fault.difference {
                    difference.unseen_tables = Some(scene.tables);
                    fault.reply = Prose::plain(&difference.sentence());
                }
                return Ok(Some(fault));
            }
        }
        let Some(reply) = self.plan_fault(shown, answer, budget)? else { return Ok(None) };
        let reply = reply.after("The rows are right, but the plan is not. ");
        Ok(Some(Fault { reply, difference: None }))
    }

    pub(super) fn plan_fault(
        &self,
        shown: &Scene,
        answer: &CodeAnswer,
        budget: &Budget,
    ) -> Result<Option<Prose>> {
        if shown.hides_work && !self.solved.hides_work && !self.question.needs.is_empty() {
            let words = "`result` must do the join itself, with no earlier join to draw on.";
            return Ok(Some(Prose::from_markdown(words)));
        }
        let shortfall = |scene: &Scene| needs::shortfall(&self.gauges(scene), scene);
        if !shown.trace.plans.iter().any(|plan| plan.text.contains("rand(")) {
            return Ok(shortfall(shown));
        }
        // A few rows spread unevenly by chance, where many would not. The student's own seed is
        // never what decides.
        let mut reply = None;
        for seed in 0..RANDOM_SEEDS {
            let reseeded = CodeAnswer { random_seed: Some(seed), ..answer.clone() };
            reply = shortfall(&self.run_on_shown(&reseeded, budget)?);
            if reply.is_none() {
                break;
            }
        }
        Ok(reply)
    }
}
