//! XInclude in Hadoop's configuration. The library passes over it, and a umask that went unread
//! would leave new files open to everybody.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use roxmltree::{Document, Node, ParsingOptions};

const XINCLUDE: &str = "http://www.w3.org/2001/XInclude";
/// The later one wins.
const FILES: [&str; 2] = ["core-site.xml", "hdfs-site.xml"];
/// It also ends a file that includes itself.
const MOST_INCLUDES: usize = 64;

#[derive(Default)]
struct Reader {
    properties: HashMap<String, String>,
    includes: usize,
}

/// All properties of the configuration folder, if any of its files uses XInclude.
pub(crate) fn expanded(folder: Option<&Path>) -> Result<Option<HashMap<String, String>>, String> {
    let folder = (folder.map(PathBuf::from))
        .or_else(|| env::var_os("HADOOP_CONF_DIR").map(PathBuf::from))
        .or_else(|| env::var_os("HADOOP_HOME").map(|home| Path::new(&home).join("etc/hadoop")));
    let paths = folder.iter().flat_map(|folder| FILES.map(|name| folder.join(name)));
    // The library reports a file that cannot be read.
    let files: Vec<_> =
        paths.filter_map(|path| Some((fs::read_to_string(&path).ok()?, path))).collect();
    let has_include = |text: &str| {
        parse(text).is_ok_and(|tree| {
            tree.descendants().any(|node| node.has_tag_name((XINCLUDE, "include")))
        })
    };
    if !files.iter().any(|(text, _)| has_include(text)) {
        return Ok(None);
    }
    let mut reader = Reader::default();
    files.iter().try_for_each(|(text, path)| reader.read(text, path))?;
    Ok(Some(reader.properties))
}

fn parse(text: &str) -> Result<Document<'_>, roxmltree::Error> {
    Document::parse_with_options(text, ParsingOptions { allow_dtd: true, ..Default::default() })
}

impl Reader {
    fn read(&mut self, text: &str, path: &Path) -> Result<(), String> {
        let tree = parse(text).map_err(|error| format!("{}: {error}", path.display()))?;
        self.read_children(tree.root(), path)
    }

    fn read_children(&mut self, parent: Node<'_, '_>, path: &Path) -> Result<(), String> {
        for node in parent.children() {
            let text_of = |name| node.children().find(|child| child.has_tag_name(name))?.text();
            if node.has_tag_name((XINCLUDE, "include")) {
                self.include(node, path)?;
            } else if node.has_tag_name("configuration") {
                self.read_children(node, path)?;
            } else if let Some((name, value)) = text_of("name").zip(text_of("value")) {
                self.properties.insert(name.trim().to_owned(), value.to_owned());
            }
        }
        Ok(())
    }

    fn include(&mut self, node: Node<'_, '_>, from: &Path) -> Result<(), String> {
        let target = node.attribute("href").unwrap_or_default();
        let path = from.with_file_name("").join(target.strip_prefix("file://").unwrap_or(target));
        self.includes += 1;
        if self.includes > MOST_INCLUDES {
            return Err(format!("{} is included after {MOST_INCLUDES} others", path.display()));
        }
        let fallback = node.children().find(|child| child.has_tag_name((XINCLUDE, "fallback")));
        match (fs::read_to_string(&path), fallback) {
            (Ok(text), _) => self.read(&text, &path),
            (Err(_), Some(fallback)) => self.read_children(fallback, from),
            (Err(error), None) => Err(format!("the included {}: {error}", path.display())),
        }
    }
}
