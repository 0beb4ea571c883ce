ALTER TABLE calls ADD COLUMN dry_run INTEGER NOT NULL DEFAULT 0;  -- 1 if its profile says that it only previews

-- Earlier versions knew one such call: the filesystem server's `edit_file`. A real edit has a read-back's plan.
UPDATE calls SET dry_run = 1, summary = 'Dry run: ' || summary
WHERE name = '"edit_file"' AND effect = 'write' AND arguments LIKE '%"dryRun":true%' AND state = 'succeeded'
    AND id IN (SELECT call_id FROM effects WHERE plan = 'null');
