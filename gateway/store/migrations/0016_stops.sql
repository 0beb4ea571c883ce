ALTER TABLE pauses ADD COLUMN is_stop INTEGER NOT NULL DEFAULT 0;  -- 1 if it also cancelled the holds
