//! Writing a lesson, presenting it, and handing it out.

use crossterm::event::KeyCode::{self, Enter, Esc, F, PageDown, PageUp};
use joinlab::course::Lesson;
use joinlab::course::progress::Progress;
use joinlab::tui::{Message, PresentOptions, Start};

use crate::driver::{Driver, context};
use crate::shell::Shell;

fn present(wanted: &str, step: usize) -> Driver {
    let mut context = context();
    let talk = context.course.find_talk(wanted).unwrap();
    Driver::with(
        context,
        Start::Present { talk, step: step - 1, options: PresentOptions::default() },
    )
}

fn with_new_lesson() -> Shell {
    let shell = Shell::new();
    shell.run("new mine.md").says(&["mine.md"]);
    shell
}

#[test]
fn a_new_lesson_is_sound_and_is_never_written_over() {
    let shell = with_new_lesson();
    shell.run("lint mine.md").says(&["6 exercises", "no faults"]);
    shell
        .edit("mine.md", "Loans and books", "My work")
        .run("new mine.md")
        .fails_saying(&["exists already"]);
    assert!(shell.read("mine.md").contains("My work"));
}

#[test]
fn lint_names_the_line_of_each_fault() {
    let long = "words and more words ".repeat(50);
    for (old, new, words) in [
        ("{{result_rows}} rows.", "{{result_rowz}} rows.", "no figure `result_rowz`"),
        ("{{result_rows}} rows.", "{{70 = result_rows}} rows.", "the text says 70"),
        ("JOIN books USING (book_id)", "JOIN books USING (bok_id)", "bok_id"),
        ("val result = loans.join(", "val result = loans.jion(", "jion"),
        ("play = \"boundary\"", "play = \"boundry\"", "no beat `boundry`"),
        ("id = \"mine-rows\"", "id = \"mine-route\"", "used twice"),
        ("view = \"compare\"", "veiw = \"compare\"", "unknown field"),
        ("## One row first\n", &format!("## One row first\n{long}\n"), "lines at 80×24"),
        (
            "## Exercise: tune\n",
            "## Exercise: tune\n\n```stage\nsizes = { loans = \"100g\", books = \"1m\" }\n```\n",
            "starter passes",
        ),
    ] {
        let shell = with_new_lesson();
        let line = shell.read("mine.md").split(old).next().unwrap().matches('\n').count() + 1;
        shell
            .edit("mine.md", old, new)
            .run("lint mine.md")
            .fails_saying(&[&format!("mine.md:{line}:"), words]);
    }
}

#[test]
fn a_tables_values_are_not_markdown_and_a_talk_of_ones_own_is_the_one_checked() {
    let shell = with_new_lesson();
    shell.edit("mine-books.csv", "Moss", "2*3*4").edit(
        "mine.md",
        "Each `##`",
        "Titles: {{list(title FROM books)}}. Each `##`",
    );
    shell.run("learn mine.md --plain").says(&["Titles: 2*3*4,"]);
    shell
        .write("talk.toml", "title = 'Mine'\nsteps = ['no/such']")
        .run("lint talk.toml")
        .fails_saying(&["talk.toml:2"]);
}

#[test]
fn a_course_that_was_saved_on_windows_reads_the_same() {
    let shell = with_new_lesson();
    shell.edit("mine.md", "Each `##`", "Café: each `##`").edit("mine-books.csv", "Moss", "Müller");
    let clean = shell.run("learn mine.md --plain --step 1").says(&["Müller"]).output.clone();
    let lesson = shell.read("mine.md").replace('\n', "\r\n");
    let table = shell.read("mine-books.csv").replace('\n', "\r\n");
    let utf16: Vec<u8> =
        format!("\u{feff}{lesson}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    shell.write("mine-books.csv", encoding_rs::WINDOWS_1252.encode(&table.replace(',', ";")).0);
    for saved in [
        utf16,
        format!("\u{feff}{lesson}").into_bytes(),
        encoding_rs::WINDOWS_1252.encode(&lesson).0.into_owned(),
    ] {
        let told = shell.write("mine.md", saved).run("learn 1 --course . --plain --step 1").output;
        assert_eq!(told.replace('?', "≈"), clean.replace('?', "≈"));
    }
}

#[test]
fn a_saved_lesson_reloads_at_the_same_step_and_a_broken_one_keeps_the_last_good() {
    let shell = with_new_lesson();
    let lesson = Lesson::open(&shell.path("mine.md")).unwrap().into();
    let mut driver =
        Driver::with(context(), Start::Lesson(joinlab::course::LessonStep { lesson, index: 1 }));
    let mut save = |old, new| {
        shell.edit("mine.md", old, new);
        driver.app.receive(Message::Changed(shell.path("mine.md"), String::new()));
        driver.carry_out();
        driver.text()
    };
    let moved = save("## One row first\n", "## Put in\n\n## One row first\n\nFresh words.\n");
    assert!(moved.contains("Fresh words.") && moved.contains("step 3 of 11"), "{moved}");
    let broken = save("Fresh words.", "{{nothing}}");
    assert!(broken.contains("mine.md:53") && broken.contains("Fresh words."), "{broken}");
    assert!(!save("{{nothing}}", "Mended.").contains("mistake"));
}

#[test]
fn a_clicker_gives_the_whole_talk_and_leaves_progress_alone() {
    let mut driver = present("talk", 1);
    (0..60).for_each(|_| _ = driver.settle().press(PageDown));
    let cue = driver.shows("At work").cue.clone().unwrap();
    assert!(cue.next.is_none() && cue.notes.contains("lesson 11"));
    (0..60).for_each(|_| _ = driver.press(PageUp));
    assert_eq!(driver.shows("step 1 of").app.context.progress, Progress::default());
}

#[test]
fn no_single_key_ends_a_presentation() {
    let named = [Esc, F(5), Enter, PageDown, PageUp, KeyCode::Tab, KeyCode::End];
    for key in named.into_iter().chain((' '..='~').map(KeyCode::Char)) {
        let mut driver = present("4", 2);
        assert!(!driver.press(key).hides("The course").has_quit, "{key:?}");
    }
    let mut driver = present("4", 2);
    assert!(
        !driver
            .control('c')
            .shows("End the presentation?")
            .press(PageDown)
            .type_in("e")
            .control('q')
            .has_quit
    );
    assert!(driver.type_in("y").has_quit);
}

#[test]
fn a_question_is_held_until_it_is_revealed() {
    let mut driver = present("4", 4);
    driver.shows("3  None").hides("Answer:");
    assert!(
        !driver.app.is_moving()
            && driver.cue.as_ref().unwrap().answer.as_ref().unwrap().starts_with("None")
    );
    assert!(driver.press(PageDown).shows("Answer: None").app.is_moving());
}

#[test]
fn the_playground_gives_back_the_same_beat() {
    let mut driver = present("2", 5);
    let before = driver.settle().text();
    assert_eq!(driver.type_in("e").shows("Playground").press(Esc).press(Esc).text(), before);
}

#[test]
fn a_presenter_can_zoom_jump_and_loop() {
    let mut driver = present("2", 5);
    driver
        .settle()
        .hides("Physical plan")
        .type_in("z")
        .shows("Exchange hash(customer_id, 4)")
        .hides("exec 0")
        .press(Esc);
    driver.type_in("j").press(PageDown).press(Enter).shows("joinlab  Broadcast").type_in("a");
    let steps: Vec<_> = (0..150).map(|_| driver.wait(60.0).cue.as_ref().unwrap().step).collect();
    assert!(steps.windows(2).any(|pair| pair == [12, 1]));
}

#[test]
fn handouts_hold_the_apps_own_frames_and_keep_text_as_text() {
    let shell = with_new_lesson();
    shell.edit("mine.md", "Loans and books", "</script><b>Loans").edit(
        "mine-books.csv",
        "Moss",
        "<img src=x>\x1b[2J",
    );
    for format in ["html", "md", "cast", "svg"] {
        shell.run(&format!("export mine.md --out out.{format}")).says(&[]);
    }
    for page in ["out.html", "out.svg"].map(|name| shell.read(name)) {
        assert!(
            page.contains("&lt;img src=x&gt;")
                && !page.contains("<img")
                && !page.contains("<b>Loans")
                && !page.contains('\x1b')
        );
    }
    assert_eq!(shell.read("out.html").matches("<section>").count(), 10);
    let cast = shell.read("out.cast");
    let mut terminal = vt100::Parser::new(33.try_into().unwrap(), 112.try_into().unwrap(), 0);
    let events = cast
        .lines()
        .skip(1)
        .map(|line| serde_json::from_str::<(f64, String, String)>(line).unwrap());
    events.for_each(|(.., text)| terminal.process(text.as_bytes()));
    assert!(terminal.screen().contents().contains("step 10 of 10"));
    shell.run("export mine.md --out key.md --answers");
    let worksheet = shell.read("out.md");
    let key = shell.read("key.md");
    assert!(
        worksheet.contains("exec 3")
            && !worksheet.contains("left_anti")
            && !worksheet.contains("**Answer")
    );
    assert!(![&worksheet, &key].iter().any(|paper| paper.contains(" more ─")));
    assert!(key.contains("left_anti") && key.matches("**Answer").count() == 7);
    shell.run("export mine.md --out mine.md").fails_saying(&["is a lesson"]);
}
