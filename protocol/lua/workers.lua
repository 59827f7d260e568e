-- Returns the WorkerInfo of each live worker.
-- Keys: workers, worker_info
return call_many('HMGET', Key.worker_info, redis.call('ZRANGE', Key.workers, now, '+inf', 'BYSCORE'))
