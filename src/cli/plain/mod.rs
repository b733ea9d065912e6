//! `--plain`: lessons and exercises line by line, for screen readers and pipes.

mod pictures;

use std::io::{self, IsTerminal};

use super::output::{self, read_line};
use crate::course::interview::Interview;
use crate::course::marking::{AnswerKey, Given, PreparedQuestion, Stars};
use crate::course::progress::{Progress, ProgressChange};
use crate::course::{self, Course, Homework, LessonStep, Prose, StepScene, StepView, Variant};
use crate::error::Result;
use crate::limits::Budget;
use crate::script::Language;
use crate::storage::{Saver, Store};
use crate::tui::Context;

struct Reader<'a> {
    course: &'a Course,
    homework: Option<&'a Homework>,
    saver: Saver,
    /// With what has been answered here.
    progress: Progress,
    /// Whether each question takes one answer, and has no hints.
    is_interview: bool,
    right_answers: usize,
}

fn say(text: impl ToString) -> Result<()> {
    let text = text.to_string();
    if text.is_empty() { Ok(()) } else { output::print(&(text + "\n")) }
}

/// Tells a lesson from one step to its end.
pub(super) fn tell(first: &LessonStep, context: &Context) -> Result<()> {
    let variant = Variant { language: context.language, seed: 0 };
    let steps = course::prepare(&LessonStep::all(&first.lesson), variant, &Budget::default())?;
    let mut reader = Reader::new(context);
    for step in &steps[first.index..] {
        let number = step.place.index + 1;
        let is_last = step.place.index + 1 == steps.len();
        if !Course::is_cheat_sheet(&first.lesson) {
            reader.record(ProgressChange::reached(&step.place));
        }
        say(format!(
            "\n{}, step {number} of {}: {}",
            first.lesson.title,
            steps.len(),
            step.title()
        ))?;
        reader.step(step, step.place.index == first.index)?;
        if io::stdin().is_terminal() && !is_last {
            say("Press Enter to go on.")?;
            read_line()?;
        }
    }
    for point in &first.lesson.recap {
        say(format!("Remember: {}", Prose::from_markdown(point)))?;
    }
    if let (solved, all @ 1..) = reader.progress.score(&first.lesson) {
        say(format!("Your score: {solved} of {all}."))?;
    }
    if let Some(next) = context.course.after(&first.lesson) {
        reader.record(ProgressChange::reached(&context.progress.place_to_resume(next)));
        say(format!(
            "\nNext: {}. Run the same command without a lesson to go on.",
            context.course.heading(next)
        ))?;
    }
    Ok(())
}

/// Asks those that are not done, or all of them if none is left.
pub(super) fn ask_all(places: &[LessonStep], context: &Context) -> Result<()> {
    let mut reader = Reader::new(context);
    let budget = Budget::default();
    let are_all_done = places.iter().all(|place| context.is_done(place));
    for (number, place) in
        (1..).zip(places).filter(|(_, place)| are_all_done || !context.is_done(place))
    {
        // There is no key for "another one" here, so even one that was solved comes back on fresh
        // data.
        let seed = context
            .progress
            .answers
            .get(place.question_id())
            .map_or(0, |answer| answer.seed.wrapping_add(1));
        let step = match reader.homework {
            Some(homework) => homework.prepare(place, context.language, &budget),
            None => place.prepare(Variant { language: context.language, seed }, &budget),
        }?;
        say(format!(
            "\nExercise {number} of {} ({}): {}",
            places.len(),
            place.question_id(),
            place.step().short_title()
        ))?;
        reader.step(&step, true)?;
    }
    Ok(())
}

pub(super) fn interview(interview: &Interview, context: &Context) -> Result<()> {
    let mut reader = Reader { is_interview: true, ..Reader::new(context) };
    let variant = Variant { language: context.language, seed: interview.seed };
    let all = interview.places.len();
    for (number, place) in (1..).zip(&interview.places) {
        say(format!("\nQuestion {number} of {all}: {}", place.step().short_title()))?;
        reader.step(&place.prepare(variant, &Budget::default())?, true)?;
    }
    say(format!("\nYour score: {} of {all}.", reader.right_answers))
}

/// Tells of the old job, and takes answers until one earns every star or the input ends.
pub(super) fn challenge(place: &LessonStep, context: &Context) -> Result<()> {
    let variant = Variant { language: context.language, seed: 0 };
    let step = place.prepare(variant, &Budget::default())?;
    let (Some(question), Some(old_job)) = (&step.question, step.old_job()) else { return Ok(()) };
    say(format!("Challenge: {}", place.lesson.title))?;
    for (name, rows) in old_job.tables_read() {
        say(pictures::table(name, rows))?;
    }
    say(pictures::sizes(old_job))?;
    say(&step.prose)?;
    say(pictures::choices(question, step.variant.language))?;
    say(old_job.trace.plans.last().map_or("", |plan| plan.text.trim_end()))?;
    say(pictures::clock(old_job.timeline()).join("\n"))?;
    say(&question.ask)?;

    let mut reader = Reader::new(context);
    reader.listen(&step, question)?;
    if !reader.progress.stars.contains_key(&question.id) {
        return Ok(());
    }
    say(format!("The author's solution:\n{}\n{}", question.answer(), question.because))?;
    let written = place.step().question.as_ref();
    let lesson = written.and_then(|question| context.course.lesson(question.lesson.as_ref()?));
    say(lesson.map_or_default(|lesson| format!("See lesson {}.", context.course.heading(lesson))))
}

/// Code takes several lines. A first line that names a language switches to it.
fn read_code(first: String, language: Language) -> Result<Given> {
    let named = Language::named(first.trim());
    let mut lines = Vec::from_iter(named.is_none().then_some(first));
    while let Some(line) = read_line()?.filter(|line| line.trim() != ".") {
        lines.push(line);
    }
    Ok(Given { typed: lines.join("\n"), language: named.unwrap_or(language) })
}

impl<'a> Reader<'a> {
    fn new(context: &'a Context) -> Self {
        if let Some(notice) = &context.notice {
            output::warn(&format!("warning: {notice}"));
        }
        Self {
            course: &context.course,
            homework: context.homework.as_deref(),
            progress: context.progress.clone(),
            is_interview: false,
            right_answers: 0,
            saver: Saver::new(Store::locate(), context.notice.clone()),
        }
    }

    fn record(&mut self, change: ProgressChange) {
        self.progress.apply(&change);
        if let Some(problem) = self.saver.record([change]) {
            output::warn(&format!("warning: {problem}"));
        }
    }

    fn step(&mut self, step: &StepScene, is_first: bool) -> Result<()> {
        if is_first || step.is_code_exercise() {
            step.scene
                .tables_read()
                .into_iter()
                .try_for_each(|(name, rows)| say(pictures::table(name, rows)))?;
        }
        if (is_first || step.has_new_code()) && !step.is_code_exercise() {
            say(step.scene.code())?;
        }
        say(pictures::sizes(&step.scene))?;
        say(&step.prose)?;
        if matches!(step.view, StepView::Lanes | StepView::CloseUp)
            && !step.is_run_by_student()
            && (step.question.is_some() || step.beats.is_empty())
        {
            say(pictures::lanes(step.scene.timeline(), step.beats.start - 1))?;
        }
        if let Some(question) = &step.question {
            say(&question.ask)?;
            say(pictures::choices(question, step.variant.language))?;
            self.listen(step, question)?;
            if self.homework.is_some() || !question.has_solution() {
                return Ok(());
            }
            let answer = if step.is_code_exercise() {
                format!("\n{}\n", question.answer())
            } else {
                format!(" {}. ", question.answer().trim_end_matches('.'))
            };
            say(format!("Answer:{answer}{}", question.because))?;
        }
        say(pictures::run(step).join("\n"))
    }

    /// Once the input has ended, every line is empty, so the rest of the lesson is told with its
    /// answers.
    fn listen(&mut self, step: &StepScene, question: &PreparedQuestion) -> Result<()> {
        let mut hints = question
            .hints
            .iter()
            .filter(|_| self.homework.is_none() && !self.is_interview)
            .collect::<Vec<_>>()
            .into_iter();
        let language = step.variant.language;
        let how = match question.key {
            AnswerKey::Code(_) => {
                "your code and then a line with only a full stop (a first line of pyspark, scala or sql picks the language)"
            }
            AnswerKey::Tune(_) => "settings as name=value",
            _ => "your answer",
        };
        loop {
            say(format!(
                "Type {how}, h for a hint, g and a term for its meaning, or nothing to skip."
            ))?;
            let line = read_line()?.unwrap_or_default();
            let given = match line.trim().to_lowercase().as_str() {
                "" => return Ok(()),
                "h" => {
                    say(hints
                        .next()
                        .map_or("There are no more hints.".to_owned(), ToString::to_string))?;
                    continue;
                }
                asked if asked == "g" || asked.starts_with("g ") && !asked.contains('=') => {
                    let terms = self
                        .course
                        .glossary()
                        .into_iter()
                        .filter(|term| term.name.to_lowercase().contains(asked[1..].trim()));
                    terms
                        .map(|term| format!("{}: {}", term.name, term.meaning))
                        .try_for_each(say)?;
                    continue;
                }
                _ if step.is_code_exercise() => read_code(line, language)?,
                _ => Given { typed: line.trim().to_owned(), language },
            };
            if self.mark(step, question, given)? {
                return Ok(());
            }
        }
    }

    /// Gives whether the question is settled.
    fn mark(
        &mut self,
        step: &StepScene,
        question: &PreparedQuestion,
        given: Given,
    ) -> Result<bool> {
        let verdict = match question.key.mark(&given, &Budget::default()) {
            Ok(verdict) => verdict,
            Err(problem) => return say(problem).map(|()| false),
        };
        if verdict.needs_a_person {
            say(&verdict.reply)?;
            if self.homework.is_none() {
                return Ok(false);
            }
        }
        if let Some(homework) = self.homework {
            // What the screen shows of the student's own run, which gives nothing away.
            question
                .key
                .run(&given, &Budget::default())
                .iter()
                .try_for_each(|trial| say(pictures::trial(trial, step)))?;
            self.record(ProgressChange::Homework { key: homework.key(&step.place), given });
            return say(format!("Kept for your hand-in: {}", verdict.given)).map(|()| true);
        }
        if step.old_job().is_some() {
            self.record(ProgressChange::Earned {
                question: question.id.clone(),
                stars: verdict.stars,
            });
            say(verdict.describe(false))?;
            return Ok(verdict.stars == Stars::ALL);
        }
        self.right_answers += usize::from(verdict.right);
        self.record(ProgressChange::Answered {
            question: question.id.clone(),
            given,
            seed: step.variant.seed,
            right: verdict.right,
        });
        say(verdict.describe(!step.is_run_by_student()))?;
        Ok(verdict.right || !question.is_exercise || self.is_interview)
    }
}
