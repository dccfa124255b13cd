return answer(number('totals', 'version'))
