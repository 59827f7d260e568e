-- Publishes what holds requests back. It has no expiry, or a full server with a volatile policy
-- would evict it.
-- Keys: paused, learning_paused, feedback_limit
-- ARGV: a value for each of them, or "" for none
for i, key in ipairs({Key.paused, Key.learning_paused, Key.feedback_limit}) do
  if ARGV[i] == '' then redis.call('DEL', key) else redis.call('SET', key, ARGV[i]) end
end
