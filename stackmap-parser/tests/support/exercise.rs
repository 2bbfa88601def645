//! Reads everything that the API offers from any bytes, and asserts what must hold if they parse.
//! The property tests and the fuzz targets share this file.

use std::hint::black_box;

use stackmap_parser::sites::{self, SiteTable};
use stackmap_parser::{Endian, Error, Record, Section, Table, compact};

const BOTH_ORDERS: [Endian; 2] = [Endian::Little, Endian::Big];

pub fn section(bytes: &[u8]) {
    for endian in BOTH_ORDERS {
        match Section::parse(bytes, endian) {
            Ok(section) => {
                section.tables().for_each(|found| table(&found));
                assert!(section.tables().map(|table| table.len()).sum::<usize>() <= bytes.len());
            }
            Err(found) => error(found, bytes),
        }
    }
}

fn error(error: Error, input: &[u8]) {
    assert!(error.offset() <= input.len(), "{error}");
    assert!(!error.to_string().contains('\n'));
}

fn table(table: &Table<'_>) {
    let mut all = table.records();
    let mut end = None;
    for function in table.functions() {
        black_box((function.address(), function.stack_size()));
        assert_eq!(function.records().count(), function.records().len());
        for found in function.records() {
            assert_eq!(all.next().map(|next| next.position()), Some(found.position()));
            assert!(end.is_none_or(|end| end == found.position()));
            end = Some(found.position() + found.len());
            let again = table.record_at(found.position()).expect("a record is at its position");
            assert!(again.locations().eq(found.locations()));
            for index in 0..found.locations().len() {
                let slot = found.pool_index(index);
                assert!(slot.is_none_or(|slot| (slot as usize) < table.constants().len()));
            }
            record(&found);
        }
    }
    assert!(all.next().is_none() && end.is_none_or(|end| end == table.len()));
    let anywhere = (0..table.len().min(512)).chain([table.len(), usize::MAX - 7, usize::MAX]);
    anywhere.filter_map(|position| table.record_at(position)).for_each(|found| record(&found));
}

fn record(record: &Record<'_>) {
    black_box((record.id(), record.offset(), record.is_overflow(), record.live_outs().last()));
    for (index, location) in record.locations().enumerate() {
        assert_eq!(record.location(index), Some(location));
    }
    if let Ok(statepoint) = record.statepoint() {
        let deopt_values = statepoint.deopt_values();
        assert!(record.locations().skip(3).take(deopt_values.len()).eq(deopt_values));
        assert!(statepoint.pairs().all(|pair| pair.base.size <= 8 && pair.derived.size <= 8));
        statepoint.allocas().for_each(|alloca| _ = black_box(alloca));
    }
}

pub fn site_notes(bytes: &[u8]) {
    for endian in BOTH_ORDERS {
        let descriptor = SiteTable::parse(bytes, endian);
        let notes = sites::notes(bytes, endian).map(|note| note.map(|(_, table)| table));
        for result in notes.chain([descriptor]) {
            result.map_or_else(|found| error(found, bytes), |found| site_table(&found));
        }
    }
}

fn site_table(table: &SiteTable<'_>) {
    black_box((table.stack_maps(), table.targets(), table.poll_word()));
    assert!(table.entries().is_sorted_by(|a, b| a.record_id() < b.record_id()));
    for entry in table.entries() {
        black_box((entry.id(), entry.size(), entry.target(), entry.result(), entry.name()));
        black_box((entry.arguments().last(), entry.values().last(), entry.allocas().last()));
    }
}

#[cfg(feature = "object")]
pub fn file(bytes: &[u8]) {
    use stackmap_parser::file::{self, ObjectFile};

    for member in file::members(bytes).unwrap_or_default() {
        let file = match ObjectFile::parse(member.bytes()) {
            Ok(file) => file,
            Err(error) => {
                assert!(!error.to_string().contains('\n'));
                continue;
            }
        };
        for found in file.tables() {
            table(&found.stored());
            found.site_table().iter().for_each(site_table);
            for (function, definition) in found.functions() {
                function.records().for_each(|found| record(&found));
                assert_eq!(definition.address().is_ok(), definition.code().is_some());
                if let (Some(start), Some(code @ [_, ..])) =
                    (definition.file_offset(), definition.code())
                {
                    assert_eq!(member.bytes()[start as usize..].as_ptr(), code.as_ptr());
                }
            }
        }
    }
}

pub fn compact_table(bytes: &[u8]) {
    let found = match compact::Table::parse(bytes) {
        Ok(found) => found,
        Err(found) => return error(found, bytes),
    };
    assert!(found.len() <= bytes.len());
    let all = 0..found.function_count();
    assert!(found.groups().flat_map(|group| group.functions).eq(all.clone()));
    for group in found.groups() {
        let function = found.function_at(group.functions.clone(), 64);
        assert!(function.is_none_or(|function| group.functions.contains(&function)));
    }
    for functions in [all.clone(), all.end / 2..all.end / 2 + 1] {
        let (mut expanded, mut ids) = (Vec::new(), Vec::new());
        if let Err(found) = found.expand(functions, &mut expanded, |id, _| ids.push(id)) {
            assert!(expanded.is_empty());
            error(found, bytes);
            continue;
        }
        let whole = Table::parse(&expanded, Endian::Little).expect("what is expanded is valid");
        assert!(whole.len() == expanded.len() && whole.records().map(|it| it.id()).eq(ids));
        table(&whole);
    }
}
