CREATE TABLE requests AS
SELECT * FROM read_csv('{folder}/requests.tsv', delim = '\t', quote = '', header = false, nullstr = '\N', auto_detect = false, columns = {
    service: 'TEXT', logged: 'TIMESTAMP', trace: 'UBIGINT', client: 'UINTEGER', account: 'UINTEGER', method: 'TEXT', path: 'TEXT',
    status: 'USMALLINT', bytes: 'UINTEGER', millis: 'DOUBLE', agent: 'TEXT', message: 'TEXT'})
ORDER BY service, logged;
CHECKPOINT;
