ALTER TABLE calls ADD COLUMN would_be TEXT;  -- the verdict if everything were enforced, where that differs
ALTER TABLE calls ADD COLUMN basis TEXT;     -- JSON: what the verdict rested on, apart from the policy
